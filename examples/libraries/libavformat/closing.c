/* FFmpeg frees through the address of a pointer. A deallocator takes the pointer itself. */

#include <libavformat/avformat.h>

void avformat_close(AVFormatContext *context) {
    avformat_close_input(&context);
}
