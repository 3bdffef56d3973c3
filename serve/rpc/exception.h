/*
 * Clients act on the name of a Java exception class. Each class here is also an error code, past
 * every errno: `return fail(E_TABLE_NOT_FOUND, "%s", name);`. A plain errno stands for the nearest
 * class, which is DoNotRetryIOException unless exception_of() knows better.
 */
#pragma once

#include <stdbool.h>

#include "engine/base/error.h"

/* X(code, class within org.apache.hadoop.hbase, whether the client may try again) */
#define EXCEPTIONS(X)                                                                              \
    X(E_DO_NOT_RETRY, "DoNotRetryIOException", false)                                              \
    X(E_ACCESS_DENIED, "security.AccessDeniedException", false)                                    \
    X(E_CALL_QUEUE_TOO_BIG, "CallQueueTooBigException", true)                                      \
    X(E_CONSTRAINT, "constraint.ConstraintException", false)                                       \
    X(E_FAILED_SANITY_CHECK, "exceptions.FailedSanityCheckException", false)                       \
    X(E_FATAL_CONNECTION, "ipc.FatalConnectionException", false)                                   \
    X(E_INCOMPATIBLE_FILTER, "filter.IncompatibleFilterException", false)                          \
    X(E_INVALID_FAMILY_OPERATION, "InvalidFamilyOperationException", false)                        \
    X(E_MERGE_REGION, "exceptions.MergeRegionException", false)                                    \
    X(E_NAMESPACE_EXISTS, "NamespaceExistException", false)                                        \
    X(E_NAMESPACE_NOT_FOUND, "NamespaceNotFoundException", false)                                  \
    X(E_NOT_SERVING_REGION, "NotServingRegionException", true)                                     \
    X(E_NO_SUCH_FAMILY, "regionserver.NoSuchColumnFamilyException", false)                         \
    X(E_OUT_OF_ORDER_SCANNER, "exceptions.OutOfOrderScannerNextException", false)                  \
    X(E_REGION_TOO_BUSY, "RegionTooBusyException", true)                                           \
    X(E_REQUEST_TOO_BIG, "exceptions.RequestTooBigException", false)                               \
    X(E_RETRY_IMMEDIATELY, "RetryImmediatelyException", true)                                      \
    X(E_ROW_TOO_BIG, "regionserver.RowTooBigException", false)                                     \
    X(E_SCANNER_RESET, "exceptions.ScannerResetException", false)                                  \
    X(E_SERVER_STOPPED, "regionserver.RegionServerStoppedException", true)                         \
    X(E_SNAPSHOT_CREATION, "snapshot.SnapshotCreationException", false)                            \
    X(E_SNAPSHOT_EXISTS, "snapshot.SnapshotExistsException", false)                                \
    X(E_SNAPSHOT_NOT_FOUND, "snapshot.SnapshotDoesNotExistException", false)                       \
    X(E_TABLE_EXISTS, "TableExistsException", false)                                               \
    X(E_TABLE_NOT_DISABLED, "TableNotDisabledException", false)                                    \
    X(E_TABLE_NOT_ENABLED, "TableNotEnabledException", false)                                      \
    X(E_TABLE_NOT_FOUND, "TableNotFoundException", false)                                          \
    X(E_UNKNOWN_PROTOCOL, "exceptions.UnknownProtocolException", false)                            \
    X(E_UNKNOWN_REGION, "UnknownRegionException", false)                                           \
    X(E_UNKNOWN_SCANNER, "UnknownScannerException", false)                                         \
    X(E_UNKNOWN_SNAPSHOT, "snapshot.UnknownSnapshotException", false)                              \
    /* end */

enum {
    E_BEFORE_EXCEPTIONS = 5000,
#define X(code, name, may_retry) code,
    EXCEPTIONS(X)
#undef X
};

struct java_exception {
    const char *class_name;
    bool may_retry;
};

/* For a negative result. */
const struct java_exception *exception_of(int rc);
