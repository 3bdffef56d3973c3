/* An intrusive, circular, doubly linked list. The head is a node that belongs to no item. */
#pragma once

#include "engine/base/mem.h"

struct list {
    struct list *prev, *next;
};

#define list_for_each(node, head)                                                                  \
    for (struct list * (node) = (head)->next; (node) != (head); (node) = (node)->next)

static inline void list_init(struct list *head)
{
    head->prev = head->next = head;
}

static inline bool list_is_empty(const struct list *head)
{
    return head->next == head;
}

static inline void list_append(struct list *head, struct list *node)
{
    node->prev = head->prev;
    node->next = head;
    head->prev->next = node;
    head->prev = node;
}

/* Leaves `node` as an empty list, so removing it again is harmless. */
static inline void list_remove(struct list *node)
{
    node->prev->next = node->next;
    node->next->prev = node->prev;
    list_init(node);
}
