#include "engine/session/waiter.h"

#include <xxhash.h>

#include "engine/base/task.h"

enum {
    CLOCK_RECHECK_MS = 10 * 1000 /* the store's clock may jump, or run on through a suspend */
};

/* What a look at the store found. */
struct sighting {
    bool exists;
    uint64_t digest;       /* of the table's id and the newest versions; 0 if it does not exist */
    int64_t expires_at_ms; /* nothing in it expires before this */
};

struct waiter {
    struct waiter_set *set;
    struct wait_request request;
    struct sighting first;

    /* Guarded by the set's lock. */
    struct list in_all, in_bucket;
    uint64_t table; /* 0 while there is none of that name */
    int64_t due_ms;
    bool must_look;
    bool is_done;

    char keys[]; /* the request's */
};

static struct list *bucket_of(struct waiter_set *set, uint64_t table, struct slice row)
{
    return &set->by_row[XXH3_64bits_withSeed(row.data, row.len, table) % WAITER_BUCKETS];
}

static void alert(struct waiter *waiter, bool is_done)
{
    bool was_idle = !waiter->must_look && !waiter->is_done;

    waiter->must_look = true;
    waiter->is_done |= is_done;
    if (was_idle)
        waiter->request.wake(waiter->request.arg);
}

static bool is_addressed(const struct waiter *waiter, const struct mutation *mutation)
{
    const struct wait_request *request = &waiter->request;

    if (waiter->table != mutation->table)
        return false;
    if (request->row.len == 0)
        return request->goal == WAIT_CHANGE;
    if (!slice_equal(request->row, mutation->row))
        return false;
    return !request->has_column || mutation_spans_columns(mutation) ||
           (slice_equal(request->family, mutation->family) &&
            slice_equal(request->qualifier, mutation->qualifier));
}

static void alert_bucket(struct list *bucket, const struct mutation *mutation)
{
    bool is_put = !mutation_is_delete(mutation);

    list_for_each(link, bucket) {
        struct waiter *waiter = container_of(link, struct waiter, in_bucket);
        enum wait_goal goal = waiter->request.goal;

        /* A put with a deadline may have expired already, and so never have existed. */
        if (is_addressed(waiter, mutation))
            alert(waiter, is_put && (goal == WAIT_CHANGE ||
                                     (goal == WAIT_EXISTS && !mutation->stored_deadline_ms)));
    }
}

/*
 * Adding 0 releases the caller's write to any waiter that this count misses, so that waiter's first
 * look sees it. A plain load could overtake the write, and then each would miss the other.
 */
static bool has_waiters(struct waiter_set *set)
{
    return atomic_fetch_add(&set->count, 0) > 0;
}

static void on_write(struct session_listener *listener, const struct batch *batch, int rc)
{
    struct waiter_set *set = container_of(listener, struct waiter_set, listener);

    if (rc != 0 || !has_waiters(set))
        return;
    pthread_mutex_lock(&set->lock);
    for (size_t i = 0; i < batch->count; i++) {
        const struct mutation *mutation = &batch->mutations[i];

        if (!mutation_may_have_changed(mutation))
            continue;
        alert_bucket(bucket_of(set, mutation->table, mutation->row), mutation);
        alert_bucket(bucket_of(set, mutation->table, SLICE("")), mutation);
    }
    pthread_mutex_unlock(&set->lock);
}

/* A rename changes what two names mean, and these events are rare, so every waiter looks again. */
static void on_table(struct session_listener *listener, uint64_t table, enum table_event event)
{
    struct waiter_set *set = container_of(listener, struct waiter_set, listener);

    (void)table;
    if (event == TABLE_MAINTAINED)
        return;
    pthread_mutex_lock(&set->lock);
    list_for_each(link, &set->all)
        alert(container_of(link, struct waiter, in_all), false);
    pthread_mutex_unlock(&set->lock);
}

static void alert_due(struct waiter_set *set, int64_t now_ms)
{
    set->next_due_ms = FOREVER;
    list_for_each(link, &set->all) {
        struct waiter *waiter = container_of(link, struct waiter, in_all);

        if (waiter->due_ms <= now_ms) {
            waiter->due_ms = FOREVER;
            alert(waiter, false);
        }
        set->next_due_ms = MIN(set->next_due_ms, waiter->due_ms);
    }
}

static void *run_timer(void *arg)
{
    struct waiter_set *set = arg;

    pthread_mutex_lock(&set->lock);
    while (!set->is_stopping) {
        int64_t now_ms = store_now_ms(set->session->store);

        if (set->next_due_ms <= now_ms)
            alert_due(set, now_ms);
        if (set->next_due_ms == FOREVER)
            pthread_cond_wait(&set->timer_changed, &set->lock);
        else
            cond_wait_ms(&set->timer_changed, &set->lock,
                         MIN(set->next_due_ms - now_ms, CLOCK_RECHECK_MS));
    }
    pthread_mutex_unlock(&set->lock);
    return NULL;
}

/* Needs the lock. */
static int set_due(struct waiter *waiter, int64_t due_ms)
{
    struct waiter_set *set = waiter->set;

    waiter->due_ms = due_ms;
    if (due_ms >= set->next_due_ms)
        return 0;

    int rc = set->has_timer ? 0 : thread_start(&set->timer, "rowfs-wait", run_timer, set);
    if (rc < 0)
        return rc;
    set->has_timer = true;
    set->next_due_ms = due_ms;
    pthread_cond_signal(&set->timer_changed);
    return 0;
}

void waiter_set_init(struct waiter_set *set, struct session *session)
{
    *set = (struct waiter_set){
        .session = session,
        .listener = {on_write, on_table},
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .timer_changed = PTHREAD_COND_INITIALIZER,
        .next_due_ms = FOREVER,
    };
    list_init(&set->all);
    for (size_t i = 0; i < WAITER_BUCKETS; i++)
        list_init(&set->by_row[i]);
    session_add_listener(session, &set->listener);
}

void waiter_set_release(struct waiter_set *set)
{
    session_remove_listener(&set->listener);
    pthread_mutex_lock(&set->lock);
    set->is_stopping = true;
    pthread_cond_signal(&set->timer_changed);
    pthread_mutex_unlock(&set->lock);
    if (set->has_timer)
        pthread_join(set->timer, NULL);
}

static void mix(struct sighting *seen, const void *data, size_t len)
{
    seen->digest = XXH3_64bits_withSeed(data, len, seen->digest);
}

static int look_at_table(const struct waiter *waiter, uint64_t table, struct sighting *seen)
{
    struct table_times times;

    seen->exists = true;
    if (waiter->request.goal != WAIT_CHANGE)
        return 0;

    int rc = store_table_times(waiter->set->session->store, table, &times);
    if (rc == 0) {
        mix(seen, &times.changed_ns, sizeof(times.changed_ns));
        seen->expires_at_ms = times.next_expiry_ms;
    }
    return rc;
}

static int look_at_cells(const struct waiter *waiter, uint64_t table, struct sighting *seen)
{
    const struct wait_request *request = &waiter->request;
    struct scan scan = {
        .table = table,
        .rows.start = request->row,
        .one_row = true,
        .columns = &(struct column){request->family, request->qualifier, COLUMN_EXACT},
        .column_count = request->has_column,
        .first_cell_only = request->goal != WAIT_CHANGE,
        .sizes_only = true,
    };
    struct cursor *cursor;
    struct cell cell;
    int rc = store_scan(waiter->set->session->store, &scan, &cursor);

    while (rc >= 0 && (rc = cursor_next(cursor, &cell)) > 0) {
        int64_t numbers[] = {cell.version, (int64_t)cell.size};

        mix(seen, cell.family.data, cell.family.len);
        mix(seen, cell.qualifier.data, cell.qualifier.len);
        mix(seen, numbers, sizeof(numbers));
        seen->exists = true;
        seen->expires_at_ms = MIN(seen->expires_at_ms, cell.expires_at_ms);
    }
    cursor_close(cursor);
    return rc;
}

/* Points the waiter at the table that has its name now, or at 0. */
static int find_table(struct waiter *waiter, uint64_t *table)
{
    struct waiter_set *set = waiter->set;
    const struct wait_request *request = &waiter->request;
    const struct schema *schema;
    int rc = store_find(set->session->store, 0, request->table, &schema);

    *table = 0;
    if (rc == 0) {
        if (request->row.len || request->goal == WAIT_CHANGE)
            rc = session_permit_schema(set->session, schema, R_OK);
        *table = rc == 0 ? schema->id : 0;
        schema_unref(schema);
    }
    pthread_mutex_lock(&set->lock);
    waiter->table = *table;
    list_remove(&waiter->in_bucket);
    list_append(bucket_of(set, *table, request->row), &waiter->in_bucket);
    pthread_mutex_unlock(&set->lock);
    return rc;
}

static int look(struct waiter *waiter, struct sighting *seen)
{
    struct waiter_set *set = waiter->set;
    uint64_t table;
    int rc = find_table(waiter, &table);

    *seen = (struct sighting){.digest = table, .expires_at_ms = FOREVER};
    if (rc == 0)
        rc = (waiter->request.row.len ? look_at_cells : look_at_table)(waiter, table, seen);
    if (rc < 0 && rc != -ENOENT)
        return rc;
    if (rc < 0 || !seen->exists)
        *seen = (struct sighting){.expires_at_ms = FOREVER};

    int64_t soonest_ms = store_now_ms(set->session->store) + 1;
    pthread_mutex_lock(&set->lock);
    rc = set_due(waiter, MAX(seen->expires_at_ms, soonest_ms));
    pthread_mutex_unlock(&set->lock);
    return rc;
}

/* Returns whether the waiter is done. */
static bool judge(struct waiter *waiter, const struct sighting *seen)
{
    enum wait_goal goal = waiter->request.goal;

    pthread_mutex_lock(&waiter->set->lock);
    waiter->is_done |= goal == WAIT_CHANGE ? seen->digest != waiter->first.digest
                                           : seen->exists == (goal == WAIT_EXISTS);
    bool is_done = waiter->is_done;
    pthread_mutex_unlock(&waiter->set->lock);
    return is_done;
}

static struct waiter *waiter_new(struct waiter_set *set, const struct wait_request *request)
{
    struct waiter *waiter = mem_alloc(sizeof(*waiter) + request->table.len + request->row.len +
                                      request->family.len + request->qualifier.len);

    if (!waiter)
        return NULL;
    *waiter = (struct waiter){set, *request, .due_ms = FOREVER};

    struct wait_request *own = &waiter->request;
    struct slice *keys[] = {&own->table, &own->row, &own->family, &own->qualifier};
    char *to = waiter->keys;
    for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
        struct slice original = *keys[i];

        keys[i]->data = to;
        to = slice_copy(to, original);
    }
    return waiter;
}

int waiter_open(struct waiter_set *set, const struct wait_request *request, struct waiter **opened)
{
    if (!store_has(set->session->store, CAP_SOLE_WRITER))
        return fail(EOPNOTSUPP, "a cluster does not report its other clients' writes, so a wait "
                                "could miss them; read the cell in a loop instead");

    struct waiter *waiter = waiter_new(set, request);
    if (!waiter)
        return -ENOMEM;
    set->count++;
    pthread_mutex_lock(&set->lock);
    list_append(&set->all, &waiter->in_all);
    list_append(bucket_of(set, 0, request->row), &waiter->in_bucket);
    pthread_mutex_unlock(&set->lock);

    int rc = look(waiter, &waiter->first);
    if (rc < 0) {
        waiter_close(waiter);
        return rc;
    }
    judge(waiter, &waiter->first);
    *opened = waiter;
    return 0;
}

/* Returns whether it is done. */
static bool take_alert(struct waiter *waiter, bool *must_look)
{
    pthread_mutex_lock(&waiter->set->lock);
    bool is_done = waiter->is_done;
    *must_look = waiter->must_look;
    waiter->must_look = false;
    pthread_mutex_unlock(&waiter->set->lock);
    return is_done;
}

int waiter_check(struct waiter *waiter)
{
    struct sighting seen;
    bool must_look;

    if (take_alert(waiter, &must_look))
        return 1;
    if (!must_look)
        return 0;

    bool was_holding = task_hold_interrupts(true); /* the alert would be lost */
    int rc = look(waiter, &seen);
    task_hold_interrupts(was_holding);
    return rc < 0 ? rc : judge(waiter, &seen);
}

void waiter_close(struct waiter *waiter)
{
    if (!waiter)
        return;
    pthread_mutex_lock(&waiter->set->lock);
    list_remove(&waiter->in_all);
    list_remove(&waiter->in_bucket);
    pthread_mutex_unlock(&waiter->set->lock);
    waiter->set->count--;
    free(waiter);
}
