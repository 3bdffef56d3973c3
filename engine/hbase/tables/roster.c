/*
 * Answers can arrive out of order, so each is dated by when it was asked for, and an entry takes
 * none that is older than what it has. Entries are never freed before the roster is.
 */
#include "engine/hbase/tables/roster.h"

#include "engine/base/report.h"
#include "engine/base/task.h"
#include "engine/hbase/tables/traffic.h"
#include "engine/hbase/tables/translate.h"

struct roster_entry {
    const struct schema *schema; /* NULL once the table is gone */
    int64_t asked_us;
    struct stats stats;
    struct traffic traffic;
    char name[TABLE_NAME_MAX + 1];
};

void roster_init(struct roster *roster, struct gateway *gateway, int64_t ttl_ms)
{
    *roster = (struct roster){.gateway = gateway, .ttl_ms = ttl_ms};
    pthread_mutex_init(&roster->lock, NULL);
}

void roster_release(struct roster *roster)
{
    for (size_t i = 0; i < roster->count; i++) {
        schema_unref(roster->by_name[i]->schema);
        traffic_release(&roster->by_name[i]->traffic);
        free(roster->by_name[i]);
    }
    free(roster->by_name);
    free(roster->by_id);
    pthread_mutex_destroy(&roster->lock);
}

bool roster_admits(struct slice name)
{
    return !slice_starts_with(name, SLICE("hbase:")) &&
           !slice_starts_with(name, SLICE("default:")) && !slice_is(name, "zookeeper");
}

static int refuse_missing(struct slice name)
{
    return fail(ENOENT, "the cluster has no table %.*s", SLICE_ARG(name));
}

/* `at` receives its place, or the place where it belongs. */
static struct roster_entry *entry_named(struct roster *roster, struct slice name, size_t *at)
{
    size_t end = roster->count;

    for (*at = 0; *at < end;) {
        size_t middle = *at + (end - *at) / 2;
        int order = slice_compare(slice_str(roster->by_name[middle]->name), name);

        if (order == 0)
            return roster->by_name[*at = middle];
        if (order < 0)
            *at = middle + 1;
        else
            end = middle;
    }
    return NULL;
}

static struct roster_entry *entry_with_id(struct roster *roster, uint64_t table)
{
    struct roster_entry *entry = table - 1 < roster->id_count ? roster->by_id[table - 1] : NULL;

    return entry && entry->schema && entry->schema->id == table ? entry : NULL;
}

static struct roster_entry *ensure_entry(struct roster *roster, struct slice name)
{
    size_t at;
    struct roster_entry *entry = entry_named(roster, name, &at);

    if (entry)
        return entry;

    struct roster_entry **all =
        mem_grow(roster->by_name, &roster->capacity, roster->count + 1, sizeof(*all));
    if (!all)
        return NULL;
    roster->by_name = all;
    entry = mem_zalloc(sizeof(*entry));
    if (!entry)
        return NULL;
    slice_copy(entry->name, name);
    memmove(all + at + 1, all + at, (roster->count++ - at) * sizeof(*all));
    return all[at] = entry;
}

static void set_schema(struct roster_entry *entry, const struct schema *schema, int64_t asked_us)
{
    if (asked_us < entry->asked_us)
        return;
    schema_unref(entry->schema);
    entry->schema = schema ? schema_ref(schema) : NULL;
    entry->asked_us = asked_us;
}

static void report_hidden_families(const struct descriptor *descriptor, const struct schema *schema)
{
    for (struct family_descriptor *f = descriptor->families; f; f = f->next) {
        if (schema_family_index(schema, f->name) < 0 && !slice_is(f->name, PLACEHOLDER_FAMILY))
            report(LOG_WARNING,
                   "%s: the family '%.*s' is not shown, as rowfs cannot name it or "
                   "there are more than %d",
                   schema->name, SLICE_ARG(f->name), FAMILIES_MAX);
    }
}

static int install(struct roster *roster, struct schema *schema, int64_t asked_us)
{
    struct roster_entry *entry = ensure_entry(roster, slice_str(schema->name));
    bool is_new = entry && (!entry->schema || entry->schema->created_ms != schema->created_ms);

    if (!entry)
        return -ENOMEM;
    if (asked_us < entry->asked_us)
        return 0;
    if (is_new) {
        struct roster_entry **all =
            mem_grow(roster->by_id, &roster->id_capacity, roster->id_count + 1, sizeof(*all));

        if (!all)
            return -ENOMEM;
        roster->by_id = all;
        all[roster->id_count++] = entry;
        entry->stats = (struct stats){0};
        traffic_release(&entry->traffic);
    }
    schema->id = is_new ? roster->id_count : entry->schema->id;
    set_schema(entry, schema, asked_us);
    return is_new;
}

static int learn(struct roster *roster, const struct descriptor *descriptor, int64_t asked_us)
{
    struct schema *schema;

    if (table_name_check(descriptor->name) < 0) {
        report(LOG_WARNING, "a table is not shown: %s", error_message());
        return 0;
    }

    int rc = schema_from_descriptor(descriptor, &schema);
    if (rc < 0)
        return rc;
    pthread_mutex_lock(&roster->lock);
    rc = install(roster, schema, asked_us);
    pthread_mutex_unlock(&roster->lock);
    if (rc > 0)
        report_hidden_families(descriptor, schema);
    schema_unref(schema);
    return MIN(rc, 0);
}

/* Runs a call whose result is a list of descriptors, and leaves the last of them in `last`. */
static int learn_all(struct roster *roster, struct call *call, int64_t asked_us,
                     struct descriptor *last)
{
    int rc = call_run(call, roster->gateway, FIELD(0, LIST));
    size_t left = rc < 0 ? 0 : thrift_read_list(&call->result, THRIFT_STRUCT);

    *last = (struct descriptor){0};
    for (; left && rc == 0; left--) {
        descriptor_release(last);
        rc = descriptor_decode(last, &call->result);
        if (rc == 0)
            rc = learn(roster, last, asked_us);
    }
    if (rc == 0)
        rc = reply_status(&call->result);
    call_release(call);
    return rc == -EREFUSED ? -EIO : rc;
}

/* A table that an answer could have named, but that is dated earlier, is gone. */
static const struct schema *settle(struct roster_entry *entry, int64_t asked_us)
{
    if (entry && entry->asked_us < asked_us)
        set_schema(entry, NULL, asked_us);
    return entry ? entry->schema : NULL;
}

int roster_list(struct roster *roster, struct schema_list *list)
{
    struct call call = {0};
    struct descriptor last;
    int64_t asked_us = steady_now_us();

    thrift_bool(call_begin(&call, "getTableDescriptorsByPattern", CALL_READS), 2, false);
    int rc = learn_all(roster, &call, asked_us, &last);
    descriptor_release(&last);

    pthread_mutex_lock(&roster->lock);
    for (size_t i = 0; i < roster->count && rc == 0; i++) {
        const struct schema *schema = settle(roster->by_name[i], asked_us);

        if (schema)
            rc = schema_list_add(list, schema);
    }
    pthread_mutex_unlock(&roster->lock);
    return rc;
}

int roster_fetch(struct roster *roster, struct slice name, const struct schema **schema,
                 struct descriptor *descriptor)
{
    struct call call = {0};
    struct descriptor unwanted = {0};
    int64_t asked_us = steady_now_us();

    /* Of the calls that describe a table, only this one tells a missing table from a failure. */
    struct buf *out = call_begin(&call, "getTableDescriptors", CALL_READS);
    thrift_count(out, thrift_list(out, 1, THRIFT_STRUCT));
    table_name_add(name, out);

    int rc = learn_all(roster, &call, asked_us, descriptor ? descriptor : &unwanted);
    descriptor_release(&unwanted);
    if (rc < 0)
        return rc;

    pthread_mutex_lock(&roster->lock);
    *schema = settle(entry_named(roster, name, &(size_t){0}), asked_us);
    if (*schema)
        schema_ref(*schema);
    pthread_mutex_unlock(&roster->lock);
    return *schema ? 0 : refuse_missing(name);
}

int roster_refresh(struct roster *roster, const struct schema **schema,
                   struct descriptor *descriptor)
{
    const struct schema *fresh = NULL;
    const char *name = (*schema)->name;
    int rc = roster_fetch(roster, slice_of(name, strlen(name)), &fresh, descriptor);

    if (!fresh)
        return error_negative(rc);
    if (fresh->id != (*schema)->id) {
        schema_unref(fresh);
        return fail(ENOENT, "the table %s was dropped, and another has its name", name);
    }
    schema_unref(*schema);
    *schema = fresh;
    return 0;
}

static bool is_fresh(const struct roster *roster, const struct roster_entry *entry)
{
    return entry && entry->schema && steady_now_us() - entry->asked_us < roster->ttl_ms * 1000;
}

int roster_find(struct roster *roster, struct slice name, const struct schema **schema)
{
    if (table_name_check(name) < 0 || !roster_admits(name))
        return refuse_missing(name);

    pthread_mutex_lock(&roster->lock);
    struct roster_entry *entry = entry_named(roster, name, &(size_t){0});
    *schema = is_fresh(roster, entry) ? schema_ref(entry->schema) : NULL;
    pthread_mutex_unlock(&roster->lock);
    return *schema ? 0 : roster_fetch(roster, name, schema, NULL);
}

int roster_schema(struct roster *roster, uint64_t table, const struct schema **schema)
{
    pthread_mutex_lock(&roster->lock);
    struct roster_entry *entry = entry_with_id(roster, table);
    const struct schema *known = entry ? schema_ref(entry->schema) : NULL;
    bool is_trusted = is_fresh(roster, entry);
    pthread_mutex_unlock(&roster->lock);

    if (!known)
        return fail(ENOENT, "the table has been dropped");

    int rc = is_trusted ? 0 : roster_refresh(roster, &known, NULL);
    if (rc < 0)
        schema_unref(known);
    else
        *schema = known;
    return rc;
}

void roster_forget(struct roster *roster, const struct schema *schema)
{
    pthread_mutex_lock(&roster->lock);
    struct roster_entry *entry = entry_with_id(roster, schema->id);
    if (entry)
        set_schema(entry, NULL, steady_now_us());
    pthread_mutex_unlock(&roster->lock);
}

static bool lost_family(const struct schema *old, const struct schema *fresh)
{
    for (size_t i = 0; i < old->family_count; i++) {
        if (schema_family_index(fresh, slice_str(old->families[i].name)) < 0)
            return true;
    }
    return false;
}

static bool is_disabled(struct roster *roster, const struct schema *schema)
{
    struct call call = {0};

    table_name_encode(slice_str(schema->name), call_begin(&call, "isTableDisabled", CALL_READS), 1);

    bool answer =
        call_run(&call, roster->gateway, FIELD(0, BOOL)) == 0 && decode_byte(&call.result);
    call_release(&call);
    return answer;
}

int roster_diagnose(struct roster *roster, const struct schema **schema, int rc)
{
    struct error refusal;

    if (rc != -EREFUSED)
        return rc;
    error_save(&refusal, -EIO);

    const struct schema *old = schema_ref(*schema);
    rc = roster_refresh(roster, schema, NULL);
    bool is_explained = rc == -ENOENT || (rc == 0 && lost_family(old, *schema));
    schema_unref(old);
    if (is_explained)
        return rc;
    if (rc == 0 && is_disabled(roster, *schema))
        return fail(EIO, "the table %s is disabled; enable it in the HBase shell", (*schema)->name);
    return error_raise(&refusal);
}

static void add_stats(struct stats *stats, const struct stats *more)
{
#define X(name, meaning) stats->name += more->name;
    STORE_COUNTERS(X)
#undef X
}

bool roster_count(struct roster *roster, uint64_t table, struct slice row, const struct stats *more)
{
    pthread_mutex_lock(&roster->lock);
    struct roster_entry *entry = entry_with_id(roster, table);
    bool can_count = entry && entry->traffic.count;
    if (can_count) {
        traffic_count(&entry->traffic, row, more->gets + more->scans, more->puts + more->deletes);
        add_stats(&entry->stats, more);
        add_stats(&roster->totals, more);
    }
    pthread_mutex_unlock(&roster->lock);
    return can_count;
}

int roster_note_regions(struct roster *roster, struct region_list *list)
{
    pthread_mutex_lock(&roster->lock);
    struct roster_entry *entry = entry_with_id(roster, list->schema->id);
    int rc = entry ? traffic_reconcile(&entry->traffic, list) : 0;
    pthread_mutex_unlock(&roster->lock);
    return rc;
}

void roster_stats(struct roster *roster, uint64_t table, struct stats *stats)
{
    pthread_mutex_lock(&roster->lock);
    struct roster_entry *entry = entry_with_id(roster, table);
    *stats = entry ? entry->stats : table ? (struct stats){0} : roster->totals;
    pthread_mutex_unlock(&roster->lock);
}
