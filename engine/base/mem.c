#include "engine/base/mem.h"

#include <stdatomic.h>
#include <stdint.h>
#include <string.h>

#include "engine/base/error.h"

static bool (*_Atomic fault_hook)(void);

void mem_set_fault_hook(bool (*should_fail)(void))
{
    atomic_store(&fault_hook, should_fail);
}

static bool is_refused(void)
{
    bool (*should_fail)(void) = atomic_load_explicit(&fault_hook, memory_order_relaxed);

    return should_fail && should_fail();
}

static void *checked(void *memory)
{
    if (!memory)
        error_set("out of memory");
    return memory;
}

void *mem_alloc(size_t size)
{
    return checked(is_refused() ? NULL : malloc(size ? size : 1));
}

void *mem_zalloc(size_t size)
{
    return mem_array(1, size);
}

void *mem_array(size_t count, size_t size)
{
    return checked(is_refused() ? NULL : calloc(count ? count : 1, size ? size : 1));
}

void *mem_resize(void *memory, size_t size)
{
    return checked(is_refused() ? NULL : realloc(memory, size ? size : 1));
}

char *mem_strdup(const char *text)
{
    return mem_strndup(text, strlen(text));
}

char *mem_strndup(const void *text, size_t length)
{
    char *copy = mem_alloc(length + 1);

    if (!copy)
        return NULL;
    if (length)
        memcpy(copy, text, length);
    copy[length] = '\0';
    return copy;
}

void *mem_grow(void *items, size_t *capacity, size_t needed, size_t size)
{
    if (items && needed <= *capacity)
        return items;
    if (needed > SIZE_MAX / 2 / size)
        return checked(NULL);

    size_t grown = MAX(MAX(needed, *capacity * 2), 4);
    items = mem_resize(items, grown * size);
    if (items)
        *capacity = grown;
    return items;
}
