/* libuv closes a handle in two steps, of which the loop runs the second. These functions let the
 * loop own its handles, and close them all when it is freed. So make each handle here. */

#include <stdlib.h>
#include <uv.h>

uv_timer_t *uv_loop_new_timer(uv_loop_t *loop) {
    uv_timer_t *timer = malloc(sizeof *timer);
    if (timer && uv_timer_init(loop, timer) != 0) {
        free(timer);
        return NULL;
    }
    return timer;
}

uv_stream_t *uv_loop_new_pipe(uv_loop_t *loop, uv_file file) {
    uv_pipe_t *pipe = malloc(sizeof *pipe);
    if (!pipe || uv_pipe_init(loop, pipe, 0) != 0) {
        free(pipe);
        return NULL;
    }
    return uv_pipe_open(pipe, file) == 0 ? (uv_stream_t *)pipe : NULL;
}

static void free_handle(uv_handle_t *handle) {
    free(handle);
}

static void close_handle(uv_handle_t *handle, void *unused) {
    (void)unused;
    if (!uv_is_closing(handle)) {
        uv_close(handle, free_handle);
    }
}

void uv_loop_free(uv_loop_t *loop) {
    uv_walk(loop, close_handle, NULL);
    uv_run(loop, UV_RUN_DEFAULT);
    uv_loop_delete(loop);
}
