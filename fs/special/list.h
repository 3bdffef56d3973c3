/* Every special file, in the order that .help shows them. X(name) is `name_special`. */
#pragma once

/* clang-format off */
#define SPECIALS(X) \
    /* Views. */ \
    \
    /* What a table or view holds. */ \
    \
    /* Batches, imports and statements. */ \
    X(batch) \
    X(import) \
    X(import_exchange) \
    \
    /* Changes. */ \
    X(changes) \
    X(changes_all) \
    X(changes_jsonl) \
    \
    /* Schema and control. */ \
    \
    /* Measurements. */ \
    X(advice) \
    X(regions) \
    X(table_stats) \
    X(store_stats) \
    X(metrics) \
    \
    /* Help. */ \
    /* The end. */
/* clang-format on */
