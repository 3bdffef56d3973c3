/*
 * The layer. A change to a table that has readers is made and published under `order`, so the feed
 * has the order of commit. A change to any other table takes no lock, and a new reader drains the
 * gate to be sure that no such change is still under way.
 *
 * Lock order: order, membership, a reader's own.
 */
#include "engine/layers/feed/feed.h"

#include "engine/base/task.h"
#include "engine/layers/feed/reader.h"
#include "engine/layers/gate.h"
#include "engine/layers/layer.h"

struct feed {
    struct store store;
    struct gate gate;
    atomic_uint reader_count;

    pthread_mutex_t order;
    pthread_mutex_t membership; /* held only briefly; either lock is enough to read `readers` */
    struct list readers;        /* those of one table are adjacent */
};

static struct feed *feed_of(struct store *store)
{
    return container_of(store, struct feed, store);
}

static struct feed_reader *reader_at(struct list *link)
{
    return container_of(link, struct feed_reader, link);
}

static bool follows(const struct feed_reader *reader, uint64_t table)
{
    return reader->is_attached && reader->request.table == table;
}

static bool is_watched(struct feed *feed, const struct mutation *mutations, size_t count)
{
    bool found = false;

    if (atomic_load(&feed->reader_count) == 0)
        return false;
    pthread_mutex_lock(&feed->membership);
    list_for_each(link, &feed->readers) {
        for (size_t i = 0; i < count && !found; i++)
            found = mutations[i].table == reader_at(link)->request.table;
    }
    pthread_mutex_unlock(&feed->membership);
    return found;
}

/* True with `order` held if a table of theirs has readers; else false, inside the gate. */
static bool begin_change(struct feed *feed, const struct mutation *mutations, size_t count,
                         unsigned *ticket)
{
    *ticket = gate_enter(&feed->gate);
    if (!is_watched(feed, mutations, count))
        return false;
    gate_leave(&feed->gate, *ticket);
    task_lock(&feed->order);
    return true;
}

static void end_change(struct feed *feed, bool in_order, unsigned ticket)
{
    if (in_order)
        pthread_mutex_unlock(&feed->order);
    else
        gate_leave(&feed->gate, ticket);
}

/* The write has succeeded, so a reader that cannot be told is the one to fail. */
static void publish(struct feed *feed, const struct batch *batch)
{
    struct parcel *parcel = NULL;
    uint64_t table = 0;

    list_for_each(link, &feed->readers) {
        struct feed_reader *reader = reader_at(link);
        int rc = 0;

        if (!reader->is_attached)
            continue;
        if (reader->request.table != table) {
            table = reader->request.table;
            parcel_unref(parcel);
            parcel = parcel_of_batch(batch, table);
        }
        if (parcel && parcel->count) {
            ref_take(&parcel->refs);
            rc = reader_stage(reader, parcel);
            reader_settle(reader, true);
        }
        if (!parcel || rc < 0)
            reader_end(reader, -ENOMEM);
    }
    parcel_unref(parcel);
}

static int feed_write(struct store *store, struct batch *batch)
{
    struct feed *feed = feed_of(store);
    unsigned ticket;
    bool in_order = begin_change(feed, batch->mutations, batch->count, &ticket);
    int rc =
        in_order ? layer_write_unsynced(store->inner, batch) : store_write(store->inner, batch);

    if (in_order && rc >= 0)
        publish(feed, batch);
    end_change(feed, in_order, ticket);
    return in_order ? layer_sync(store->inner, batch, rc) : rc;
}

/* Changes to a whole table. Each reader gets a cursor of its own, so they cost writers nothing. */

static void stage_replay(struct feed *feed, uint64_t table, enum mutation_kind kind,
                         struct slice family)
{
    list_for_each(link, &feed->readers) {
        struct feed_reader *reader = reader_at(link);
        struct parcel *parcel;

        if (!follows(reader, table))
            continue;

        int rc = parcel_of_table(feed->store.inner, table, kind, family, &parcel);
        if (rc == 0)
            rc = reader_stage(reader, parcel);
        if (rc < 0)
            reader_end(reader, rc);
    }
}

static void settle_readers(struct feed *feed, bool happened)
{
    list_for_each(link, &feed->readers)
        reader_settle(reader_at(link), happened);
}

static int admin_in_order(struct feed *feed, uint64_t table, enum admin_verb verb,
                          struct slice argument)
{
    if (verb == ADMIN_TRUNCATE || verb == ADMIN_RESTORE)
        stage_replay(feed, table, MUTATION_DELETE_ROW, SLICE(""));

    int rc = store_admin(feed->store.inner, table, verb, argument);
    if (rc >= 0 && verb == ADMIN_RESTORE)
        stage_replay(feed, table, MUTATION_PUT, SLICE(""));
    settle_readers(feed, rc >= 0);

    if (rc >= 0 && (verb == ADMIN_DROP || verb == ADMIN_DROP_IF_EMPTY)) {
        list_for_each(link, &feed->readers) {
            if (follows(reader_at(link), table))
                reader_end(reader_at(link), 0);
        }
    }
    return rc;
}

static int feed_admin(struct store *store, uint64_t table, enum admin_verb verb,
                      struct slice argument)
{
    struct feed *feed = feed_of(store);
    unsigned ticket;

    if (!admin_replaces_rows(verb))
        return store_admin(store->inner, table, verb, argument);

    bool in_order = begin_change(feed, &(struct mutation){.table = table}, 1, &ticket);
    int rc = in_order ? admin_in_order(feed, table, verb, argument)
                      : store_admin(store->inner, table, verb, argument);
    end_change(feed, in_order, ticket);
    return rc;
}

static bool is_dropped(const struct family *family, const struct schema *after)
{
    int kept = schema_family_index(after, slice_str(family->name));

    return kept < 0 || after->families[kept].id != family->id;
}

static int alter_dropping_families(struct feed *feed, const struct schema *before,
                                   const struct schema *after, schema_edit *edit, void *arg)
{
    unsigned ticket;
    bool in_order = begin_change(feed, &(struct mutation){.table = before->id}, 1, &ticket);

    for (size_t i = 0; in_order && i < before->family_count; i++) {
        if (is_dropped(&before->families[i], after))
            stage_replay(feed, before->id, MUTATION_DELETE_FAMILY,
                         slice_str(before->families[i].name));
    }

    int rc = store_alter(feed->store.inner, before->id, edit, arg);
    if (in_order)
        settle_readers(feed, rc >= 0);
    end_change(feed, in_order, ticket);
    return rc;
}

static int feed_alter(struct store *store, uint64_t table, schema_edit *edit, void *arg)
{
    const struct schema *before = NULL;
    const struct schema *after = NULL;
    bool drops_any = false;
    int rc = store_schema(store->inner, table, &before);

    if (rc >= 0)
        rc = layer_preview(before, edit, arg, &after);
    for (size_t i = 0; rc >= 0 && i < before->family_count; i++)
        drops_any |= is_dropped(&before->families[i], after);

    /* Other edits may compact the whole table, and must not hold up its writers. */
    if (drops_any)
        rc = alter_dropping_families(feed_of(store), before, after, edit, arg);
    else if (rc >= 0)
        rc = store_alter(store->inner, table, edit, arg);
    schema_unref(before);
    schema_unref(after);
    return rc;
}

static int feed_layer_close(struct store *store)
{
    struct feed *feed = feed_of(store);

    pthread_mutex_destroy(&feed->order);
    pthread_mutex_destroy(&feed->membership);
    free(feed);
    return 0;
}

static const struct store_ops feed_ops = {
    .close = feed_layer_close,
    .alter = feed_alter,
    .admin = feed_admin,
    .write = feed_write,
};

int feed_layer_open(struct store *inner, struct store **layer)
{
    struct feed *feed = mem_zalloc(sizeof(*feed));

    if (!feed)
        return -ENOMEM;
    feed->store = (struct store){.ops = &feed_ops, .inner = inner, .traits = inner->traits};
    pthread_mutex_init(&feed->order, NULL);
    pthread_mutex_init(&feed->membership, NULL);
    list_init(&feed->readers);
    *layer = &feed->store;
    return 0;
}

/* Readers. */

static void join(struct feed *feed, struct feed_reader *reader)
{
    struct list *before = &feed->readers;

    reader->feed = feed;
    task_lock(&feed->order);
    pthread_mutex_lock(&feed->membership);
    list_for_each(link, &feed->readers) {
        if (reader_at(link)->request.table == reader->request.table)
            before = link;
    }
    list_append(before, &reader->link);
    atomic_fetch_add(&feed->reader_count, 1);
    pthread_mutex_unlock(&feed->membership);
    pthread_mutex_unlock(&feed->order);
}

static int attach(struct feed *feed, struct feed_reader *reader)
{
    const struct schema *schema = NULL;
    struct parcel *existing = NULL;

    task_lock(&feed->order);
    int rc = store_schema(feed->store.inner, reader->request.table, &schema);
    if (rc == 0 && reader->request.existing_first)
        rc = parcel_of_table(feed->store.inner, schema->id, MUTATION_PUT, SLICE(""), &existing);
    if (existing)
        rc = reader_stage(reader, existing);
    reader_settle(reader, true);
    reader->is_attached = rc == 0;
    pthread_mutex_unlock(&feed->order);
    schema_unref(schema);
    return rc;
}

int feed_open(struct store *store, const struct feed_request *request, struct feed_reader **reader)
{
    struct store *layer = layer_find(store, &feed_ops);

    if (!layer)
        return fail(EOPNOTSUPP, "a cluster has no change feed here, since its other clients write "
                                "unseen; use HBase's replication");
    *reader = reader_new(request);
    if (!*reader)
        return -ENOMEM;
    join(feed_of(layer), *reader);
    gate_drain(&feed_of(layer)->gate);

    int rc = attach(feed_of(layer), *reader);
    if (rc < 0) {
        feed_close(*reader);
        *reader = NULL;
    }
    return rc;
}

void feed_close(struct feed_reader *reader)
{
    if (!reader)
        return;

    struct feed *feed = reader->feed;
    task_lock(&feed->order);
    pthread_mutex_lock(&feed->membership);
    list_remove(&reader->link);
    atomic_fetch_sub(&feed->reader_count, 1);
    pthread_mutex_unlock(&feed->membership);
    pthread_mutex_unlock(&feed->order);
    reader_free(reader);
}
