#include "serve/data/results.h"

static Pb__Result *result_with_room(struct rpc_call *call, size_t count)
{
    Pb__Result *result = PB_NEW(&call->arena, result);

    if (!result || !(result->cells = PB_NEW_ARRAY(&call->arena, cell, count)))
        return NULL;
    return result;
}

static void add_cell(Pb__Result *result, const struct wire_cell *cell)
{
    Pb__Cell *message = result->cells[result->n_cells++];

    message->row = pb_bytes(cell->row);
    message->family = pb_bytes(cell->family);
    message->qualifier = pb_bytes(cell->qualifier);
    message->timestamp = (uint64_t)cell->timestamp;
    message->type = KEY_TYPE_PUT;
    message->value = pb_bytes(cell->value);
}

Pb__Result *result_of_cells(struct rpc_call *call, const struct cell *cells, size_t count)
{
    Pb__Result *result = result_with_room(call, count);

    for (size_t i = 0; result && i < count; i++) {
        struct wire_cell cell = {cells[i].row,   cells[i].family,  cells[i].qualifier,
                                 cells[i].value, cells[i].version, KEY_TYPE_PUT};

        if (arena_keep(&call->arena, &cell.value) < 0)
            return NULL;
        add_cell(result, &cell);
    }
    return result;
}

Pb__Result *result_take(struct rpc_call *call, struct slice *cells, size_t count)
{
    size_t inline_count = call->uses_cell_blocks ? 0 : count;
    Pb__Result *result = result_with_room(call, inline_count);
    struct wire_cell cell;

    for (size_t i = 0; result && i < inline_count && cell_block_take(cells, &cell) == 0; i++)
        add_cell(result, &cell);
    if (result && call->uses_cell_blocks)
        PB_SET(result, cells_in_block, (int32_t)count);
    return result;
}

Pb__Result *result_since(struct rpc_call *call, size_t start, size_t count)
{
    struct slice cells = slice_tail(buf_slice(&call->cells_out), start);

    /* The block may move as it grows. */
    if (!call->uses_cell_blocks && arena_keep(&call->arena, &cells) < 0)
        return NULL;
    return result_take(call, &cells, count);
}
