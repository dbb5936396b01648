#include "ops/coverage/llvm/in_order.h"

#include "base/memory.h"
#include "base/parallel.h"
#include "os/thread.h"

enum { MOST_WAITING_BYTES = 3 << 20, MOST_UNFINISHED_BYTES = 512 << 10, WORTH_WRITING = 128 << 10 };

struct rendered {
    struct buffer text;
    bool is_ready;
};

struct queue {
    const pk_env *env;
    pk_output *output;
    chunk_renderer *render;
    void *context;
    size_t count;

    struct os_mutex lock; /* of all below */
    struct os_condition progress;
    struct rendered *chunks;
    size_t next_to_write, waiting_bytes;
    bool is_writing, has_failed;
    struct buffer *unused; /* room for one from each chunk; the latest is the warmest */
    size_t unused_count;
};

struct turn {
    struct queue *queue;
    size_t index;
    size_t next_offer; /* the size at which to look again */
};

/* No other thread writes while the next chunk to write is not ready. */
pk_error *offer_text(struct turn *turn, struct buffer *text)
{
    if (text->size < turn->next_offer)
        return NULL;
    struct queue *queue = turn->queue;
    os_lock(&queue->lock);
    while (text->size > MOST_UNFINISHED_BYTES && turn->index != queue->next_to_write &&
           !queue->has_failed)
        os_wait(&queue->progress, &queue->lock);
    bool may_write = turn->index == queue->next_to_write;
    os_unlock(&queue->lock);
    turn->next_offer = (may_write ? 0 : text->size) + WORTH_WRITING;
    return may_write ? output_drain(queue->output, text) : NULL;
}

/* The caller holds the lock. Whoever finds the next chunk ready writes it. */
static pk_error *write_ready_chunks(struct queue *queue)
{
    while (!queue->is_writing && !queue->has_failed && queue->next_to_write < queue->count &&
           queue->chunks[queue->next_to_write].is_ready) {
        struct buffer *text = &queue->chunks[queue->next_to_write].text;
        size_t size = text->size;
        queue->is_writing = true;
        os_unlock(&queue->lock);
        pk_error *error = output_drain(queue->output, text);
        os_lock(&queue->lock);
        queue->is_writing = false;
        TRY(error);
        queue->unused[queue->unused_count++] = *text;
        *text = (struct buffer){0};
        queue->waiting_bytes -= size;
        queue->next_to_write++;
        os_wake_all(&queue->progress);
    }
    return NULL;
}

static pk_error *take_chunk(void *context, size_t index, unsigned worker)
{
    struct queue *queue = context;
    os_lock(&queue->lock);
    while (queue->waiting_bytes > MOST_WAITING_BYTES && index != queue->next_to_write &&
           !queue->has_failed)
        os_wait(&queue->progress, &queue->lock);
    pk_error *error = check_cancelled(queue->env);
    struct buffer text =
        queue->unused_count ? queue->unused[--queue->unused_count] : (struct buffer){0};
    os_unlock(&queue->lock);
    if (!error)
        error = queue->render(queue->context, index, worker, &text,
                              &(struct turn){queue, index, WORTH_WRITING});
    os_lock(&queue->lock);
    queue->chunks[index] = (struct rendered){text, !error};
    queue->waiting_bytes += text.size;
    if (!error)
        error = write_ready_chunks(queue);
    if (error) {
        queue->has_failed = true;
        os_wake_all(&queue->progress);
    }
    os_unlock(&queue->lock);
    return error;
}

pk_error *write_in_order(const pk_env *env, pk_output *output, size_t count, chunk_renderer *render,
                         void *context)
{
    AUTO_FREE struct rendered *chunks = NEW_ZEROED(struct rendered, count);
    AUTO_FREE struct buffer *unused = NEW_ARRAY(struct buffer, count);
    TRY_ALLOC(chunks && unused);
    struct queue queue = {env, output, render, context, count, .chunks = chunks, .unused = unused};
    /* A chunk that cancellation skipped would leave the later ones waiting, so tasks check for it.
     */
    pk_error *error =
        parallel_for(&(pk_env){.threads = parallel_workers(env)}, count, take_chunk, &queue);
    for (size_t i = 0; i < count; i++)
        buffer_free(&chunks[i].text);
    for (size_t i = 0; i < queue.unused_count; i++)
        buffer_free(&unused[i]);
    return error;
}
