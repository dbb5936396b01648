/* Three threads with different work: stb's PNG codec, its JPEG codec, and its resizer. */
#define STB_IMAGE_IMPLEMENTATION
#define STB_IMAGE_WRITE_IMPLEMENTATION
#define STB_IMAGE_RESIZE_IMPLEMENTATION
#define STB_IMAGE_STATIC
#define STB_IMAGE_WRITE_STATIC
#define STB_IMAGE_RESIZE_STATIC
#define STBI_ONLY_PNG
#define STBI_ONLY_JPEG
#include "random.h"

#include <pthread.h>
#include <stb/stb_image.h>
#include <stb/stb_image_resize.h>
#include <stb/stb_image_write.h>

enum { SIDE = 192, SIZE = 3 * SIDE * SIDE, PNG = 0, JPEG, RESIZE, THREADS };

static struct worker {
    int task, rounds, size;
    uint64_t seed, sum;
    unsigned char image[SIZE], encoded[2 * SIZE];
} workers[THREADS];

static void append(void *context, void *data, int size)
{
    struct worker *worker = context;
    memcpy(worker->encoded + worker->size, data, size);
    worker->size += size;
}

/* Gradients under noisy rectangles. */
static void paint(struct worker *worker)
{
    for (int i = 0; i < SIZE; i++)
        worker->image[i] = i / 3 % SIDE + i / 3 / SIDE * (i % 3);
    for (int n = 0; n < 20; n++) {
        int x = random_below(&worker->seed, SIDE - 40), y = random_below(&worker->seed, SIDE - 40);
        int color = random_below(&worker->seed, 200), noise = 1 + n % 4 * 6;
        for (int i = 0; i < 40 * 120; i++)
            worker->image[3 * ((y + i / 120) * SIDE + x) + i % 120] =
                color + random_below(&worker->seed, noise);
    }
}

static void *work(void *context)
{
    struct worker *worker = context;
    for (int round = 0; round < worker->rounds * (worker->task == JPEG ? 3 : 1); round++) {
        paint(worker);
        int width, height, channels;
        worker->size = 0;
        if (worker->task == RESIZE) {
            stbir_resize_uint8(worker->image, SIDE, SIDE, 0, worker->encoded, 250, 130, 0, 3);
            worker->sum += worker->encoded[round % SIZE];
            continue;
        }
        if (worker->task == PNG)
            stbi_write_png_to_func(append, worker, SIDE, SIDE, 3, worker->image, 0);
        else
            stbi_write_jpg_to_func(append, worker, SIDE, SIDE, 3, worker->image, 92);
        unsigned char *decoded =
            stbi_load_from_memory(worker->encoded, worker->size, &width, &height, &channels, 3);
        worker->sum += worker->size + decoded[round % SIZE];
        free(decoded);
    }
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) {
        workers[i].task = i;
        workers[i].seed = atoi(argv[1]) + i;
        workers[i].rounds = atoi(argv[2]);
        pthread_create(&threads[i], NULL, work, &workers[i]);
    }
    for (int i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
        printf("%lu\n", workers[i].sum);
    }
    return 0;
}
