size_t malloc_size(const void *data);
