/*
 * The state cell holds: u64 the store's identity; position head; varint first_segment; u64
 * schema_hash and families_hash; position and byte flags of the bookmark; byte intent; string its
 * text.
 */
#include "engine/layers/feed/journal.h"

#include <xxhash.h>

#include "engine/base/report.h"

/* Snapshots are named in the same space, so this is a name that none will have by chance. */
#define JOURNAL_NAME SLICE("journal-5d1c7e0b94a3f862")
#define STATE SLICE("s") /* its row, family and qualifier */

enum {
    EXTRA_TRIMS_MAX = 4096, /* segments that one write deletes beyond as many as it fills */
    BOOKMARK_COMPLETE = 1 << 0,
    BOOKMARK_WRITTEN = 1 << 1,
    BOOKMARK_RESHAPED = 1 << 2,
};

/* The state. */

static int add_state(struct journal_appender *appender, const struct journal_state *state,
                     enum change_kind intent, struct slice intent_text)
{
    const struct bookmark *bookmark = &state->bookmark;
    struct journal_batch *batch = appender->batch;
    struct buf *out = &batch->scratch;

    buf_clear(out);
    buf_add_u64(out, state->store_identity);
    position_encode(out, state->head);
    buf_add_varint(out, state->first_segment);
    buf_add_u64(out, state->schema_hash);
    buf_add_u64(out, state->families_hash);
    position_encode(out, bookmark->position);
    buf_add_byte(out, (bookmark->is_complete ? BOOKMARK_COMPLETE : 0) |
                          (bookmark->was_written ? BOOKMARK_WRITTEN : 0) |
                          (bookmark->was_reshaped ? BOOKMARK_RESHAPED : 0));
    buf_add_byte(out, (int)intent);
    buf_add_string(out, intent_text);

    struct mutation put = {MUTATION_PUT, appender->table, STATE,        STATE,
                           STATE,        buf_slice(out),  .version = 0, .is_journal = true};
    int rc = out->failed ? buf_status(out) : arena_keep(&batch->arena, &put.value);
    return rc < 0 ? rc : array_append(batch->mutations, batch->count, batch->capacity, put);
}

static int decode_state(struct journal *journal, struct slice bytes)
{
    struct journal_state *state = &journal->state;
    struct decoder in = {bytes};

    state->store_identity = decode_u64(&in);
    state->head = position_decode(&in);
    state->first_segment = decode_varint(&in);
    state->schema_hash = decode_u64(&in);
    state->families_hash = decode_u64(&in);
    state->bookmark.position = position_decode(&in);

    uint8_t flags = decode_byte(&in);
    uint8_t intent = decode_byte(&in);
    struct slice text = decode_string(&in);
    if (in.failed || intent >= CHANGE_KINDS)
        return fail(EIO, "the table's kept changes are damaged; set keep_changes=0 to drop them");
    state->bookmark.is_complete = flags & BOOKMARK_COMPLETE;
    state->bookmark.was_written = flags & BOOKMARK_WRITTEN;
    state->bookmark.was_reshaped = flags & BOOKMARK_RESHAPED;
    journal->intent = (enum change_kind)intent;
    return buf_set(&journal->intent_text, text);
}

/* 1 if there is one. */
static int load_state(struct journal *journal)
{
    struct get get = {journal->table, NULL, STATE, STATE, STATE};
    struct buf value = {0};
    int rc = store_get(journal->store, &get, &(struct cell){0}, &value);

    if (rc > 0 && (rc = decode_state(journal, buf_slice(&value))) == 0)
        rc = 1;
    buf_release(&value);
    return rc;
}

static struct journal_appender appender_of(const struct journal *journal,
                                           struct journal_batch *batch)
{
    return (struct journal_appender){batch, journal->table, journal->term, journal->state.head};
}

/* The segments to delete end here. The newest commit stays, whatever its size. */
static uint64_t first_to_keep(const struct schema *owner, uint64_t old_head, uint64_t new_head)
{
    uint64_t size = (uint64_t)owner->keep_changes_size;

    if (new_head <= size)
        return 0;
    return MIN(old_head >> JOURNAL_SEGMENT_BITS, ((new_head - size) >> JOURNAL_SEGMENT_BITS) + 1);
}

/* Adds what follows the records: the deletes of old ones, and the state. */
static int finish(struct journal_appender *appender, const struct schema *owner,
                  struct journal_state *next)
{
    uint64_t filled = (appender->head.offset - next->head.offset) >> JOURNAL_SEGMENT_BITS;
    uint64_t end = MIN(first_to_keep(owner, next->head.offset, appender->head.offset),
                       next->first_segment + filled + EXTRA_TRIMS_MAX);
    int rc = 0;

    while (rc == 0 && next->first_segment < end)
        rc = journal_segment_delete(appender, next->first_segment++);
    next->head = appender->head;
    return rc < 0 ? rc : add_state(appender, next, CHANGE_MUTATION, SLICE(""));
}

/* Writes a batch that has only the journal's own cells, unless `rc` is a failure, and frees it. */
static int write_alone(struct journal *journal, struct journal_batch *own, int rc)
{
    struct batch batch = batch_of(own->mutations, own->count);

    batch.defer_sync = true;
    if (rc == 0)
        rc = store_write(journal->store, &batch);
    batch_release(&batch);
    journal_batch_release(own);
    return rc;
}

/* Changes to the whole table. */

static void hash_schema(struct journal_state *state, const struct schema *owner,
                        const struct feed_change *described)
{
    uint64_t rest[] = {owner->mode, owner->uid, owner->gid,
                       XXH3_64bits(described->header.data, described->header.len)};

    state->schema_hash = XXH3_64bits_withSeed(described->text.data, described->text.len,
                                              XXH3_64bits(rest, sizeof(rest)));
    state->families_hash = 0;
    for (size_t i = 0; i < owner->family_count; i++) {
        state->families_hash =
            XXH3_64bits_withSeed(&owner->families[i].id, sizeof(uint64_t), state->families_hash);
    }
}

static int add_intended(const struct journal *journal, struct journal_appender *appender)
{
    struct feed_change marker = {journal->intent};
    struct slice names = buf_slice(&journal->intent_text);
    int rc = 0;

    for (bool has_more = true; has_more && rc == 0;) {
        has_more = slice_cut(&names, '/', &marker.text);
        rc = journal_record_add(appender, &marker, false, NULL);
    }
    return rc;
}

static int add_markers(struct journal *journal, const struct schema *owner,
                       const struct feed_change *described, struct journal_state next)
{
    struct journal_batch batch = {0};
    struct journal_appender appender = appender_of(journal, &batch);
    int rc = 0;

    /* A reset of the clock leaves no trace in the schema, and one that failed may be half done. */
    if (journal->intent == CHANGE_RESET_CLOCK ||
        (journal->intent && next.families_hash != journal->state.families_hash))
        rc = add_intended(journal, &appender);
    if (rc == 0 && next.schema_hash != journal->state.schema_hash)
        rc = journal_record_add(&appender, described, false, NULL);
    next.bookmark.was_reshaped |= batch.count > 0;
    rc = write_alone(journal, &batch, rc < 0 ? rc : finish(&appender, owner, &next));
    if (rc == 0) {
        journal->state = next;
        journal->intent = CHANGE_MUTATION;
    }
    return rc;
}

static int set_ttl(struct schema *draft, void *ttl_ms)
{
    int family = schema_add_family(draft, JOURNAL_RECORDS);

    if (family >= 0)
        draft->families[family].retention.ttl_ms = *(int64_t *)ttl_ms;
    return MIN(family, 0);
}

/* A failure here must not stop the table's writes. The next mount tries again. */
static void follow_keep_changes(struct journal *journal, const struct schema *owner)
{
    int64_t ttl_ms = owner->keep_changes_ms;
    const struct schema *own = NULL;
    int rc = store_schema(journal->store, journal->table, &own);
    int family = rc < 0 ? -1 : schema_family_index(own, JOURNAL_RECORDS);

    if (family >= 0 && own->families[family].retention.ttl_ms != ttl_ms)
        rc = store_alter(journal->store, journal->table, set_ttl, &ttl_ms);
    if (rc < 0)
        report(LOG_WARNING, "cannot apply keep_changes to %s: %s", owner->name, error_message());
    schema_unref(own);
}

static bool is_behind(const struct journal *journal, const struct schema *owner,
                      const struct journal_state *next)
{
    const struct journal_state *state = &journal->state;

    return journal->intent || next->schema_hash != state->schema_hash ||
           next->families_hash != state->families_hash ||
           state->first_segment < first_to_keep(owner, state->head.offset, state->head.offset);
}

int journal_describe(struct journal *journal, const struct schema *owner)
{
    if ((owner == journal->schema && !journal->intent) || journal->store->traits.read_only)
        return 0;

    struct buf text = {0};
    struct feed_change described = change_of_schema(owner, &text);
    int rc = buf_status(&text);

    follow_keep_changes(journal, owner);
    while (rc == 0) {
        struct journal_state next = journal->state;

        hash_schema(&next, owner, &described);
        if (!is_behind(journal, owner, &next))
            break;
        rc = add_markers(journal, owner, &described, next);
    }
    buf_release(&text);
    if (rc < 0)
        return rc;
    schema_unref(journal->schema);
    journal->schema = schema_ref(owner);
    return 0;
}

static int write_state(struct journal *journal, enum change_kind intent, struct slice text)
{
    struct journal_batch batch = {0};
    struct journal_appender appender = appender_of(journal, &batch);

    return write_alone(journal, &batch, add_state(&appender, &journal->state, intent, text));
}

int journal_intend(struct journal *journal, enum change_kind kind, struct slice text)
{
    int rc = buf_set(&journal->intent_text, text);

    if (rc == 0)
        rc = write_state(journal, kind, text);
    if (rc < 0)
        return rc;
    journal->intent = kind;
    return store_sync(journal->store);
}

/* Writes. */

static int move_bookmark(struct bookmark *bookmark, const struct bookmark_move *move)
{
    if (move->from && (bookmark->was_written || !position_equal(bookmark->position, *move->from)))
        return fail(EBUSY, "something else has written to the copy");
    if (move->from && bookmark->was_reshaped && !move->follows_reshape)
        return fail(EOUT_OF_STEP, "something else has altered the copy");
    *bookmark = (struct bookmark){move->to, move->is_complete};
    return 0;
}

static bool is_recorded(const struct mutation *mutation, uint64_t owner)
{
    return mutation->table == owner && mutation->kind != MUTATION_MARKER;
}

static int add_records(struct journal_appender *appender, const struct batch *batch, uint64_t owner)
{
    size_t count = 0;
    int rc = 0;

    for (size_t i = 0; i < batch->count; i++)
        count += is_recorded(&batch->mutations[i], owner);
    if (count > 1)
        rc = journal_record_add(appender, &(struct feed_change){CHANGE_BEGIN}, false, NULL);
    for (size_t i = 0; i < batch->count && rc == 0; i++) {
        struct receipt *receipt = NULL;

        if (!is_recorded(&batch->mutations[i], owner))
            continue;
        rc = journal_record_add(appender, &(struct feed_change){.mutation = batch->mutations[i]},
                                count > 1, &receipt);
        appender->batch->mutations[i].receipt = receipt;
    }
    if (count > 1 && rc == 0)
        rc = journal_record_add(appender, &(struct feed_change){CHANGE_COMMIT}, true, NULL);
    return rc;
}

int journal_extend(const struct journal *journal, const struct batch *batch,
                   struct journal_batch *extended, struct journal_state *next)
{
    struct journal_appender appender = appender_of(journal, extended);
    uint64_t owner = journal->schema->id;
    int rc = 0;

    *next = journal->state;
    if (batch->bookmark && batch->bookmark->table == owner)
        rc = move_bookmark(&next->bookmark, batch->bookmark);
    else
        next->bookmark.was_written = true;
    if (rc == 0)
        rc = add_records(&appender, batch, owner);
    return rc < 0 ? rc : finish(&appender, journal->schema, next);
}

/* Opening. */

/* 1 with its id, or 0. */
static int find_table(struct store *store, uint64_t owner, uint64_t *table)
{
    const struct schema *schema;
    int rc = store_find(store, owner, JOURNAL_NAME, &schema);

    if (rc < 0)
        return rc == -ENOENT ? 0 : rc;
    *table = schema->id;
    rc = !schema->is_snapshot;
    schema_unref(schema);
    return rc;
}

/* It has one region: keys only grow, so splits would leave ever more empty ones behind. */
static int create_table(struct journal *journal, const struct schema *owner)
{
    struct schema *draft = schema_new();
    int rc = draft ? schema_set_name(draft, JOURNAL_NAME) : -ENOMEM;

    if (rc == 0)
        rc = schema_apply(draft, SLICE("r:versions=1\nr:bloom=none\ns:versions=1\n"
                                       "split_size=1048576G\n"));
    if (rc == 0)
        rc = set_ttl(draft, &(int64_t){owner->keep_changes_ms});
    if (rc == 0) {
        draft->parent = owner->id;
        rc = store_create(journal->store, draft, &journal->table);
    }
    schema_unref(draft);
    return rc;
}

static int start(struct journal *journal, const struct schema *owner)
{
    struct buf text = {0};
    struct feed_change described = change_of_schema(owner, &text);
    int rc = buf_status(&text);

    journal->state = (struct journal_state){journal->store->traits.identity, {0, journal->term}};
    journal->intent = CHANGE_MUTATION;
    hash_schema(&journal->state, owner, &described);
    buf_release(&text);
    return rc < 0 ? rc : write_state(journal, CHANGE_MUTATION, SLICE(""));
}

/* A salvaged store has another identity. It may lack what its journal tells of, so that goes. */
static int load(struct journal *journal, const struct schema *owner)
{
    struct store *store = journal->store;
    int rc = find_table(store, owner->id, &journal->table);

    if (rc > 0)
        rc = load_state(journal);
    if (rc < 0 || (rc > 0 && journal->state.store_identity == store->traits.identity))
        return MIN(rc, 0);
    if (store->traits.read_only)
        return fail(ENODATA, "the table has kept no changes yet, and the store is read-only");
    rc = journal_drop(store, owner->id);
    if (rc == 0)
        rc = create_table(journal, owner);
    return rc < 0 ? rc : start(journal, owner);
}

int journal_open(struct store *store, const struct schema *owner, struct journal **opened)
{
    struct journal *journal = mem_zalloc(sizeof(*journal));

    if (!journal)
        return -ENOMEM;
    journal->store = store;

    int rc = position_new_term(&journal->term);
    if (rc == 0)
        rc = load(journal, owner);
    if (rc < 0)
        journal_close(journal);
    else
        *opened = journal;
    return rc;
}

void journal_close(struct journal *journal)
{
    if (!journal)
        return;
    schema_unref(journal->schema);
    buf_release(&journal->intent_text);
    free(journal);
}

int journal_drop(struct store *store, uint64_t owner)
{
    uint64_t table = 0;
    int rc = find_table(store, owner, &table);

    return rc > 0 ? store_admin(store, table, ADMIN_DROP, SLICE("")) : rc;
}
