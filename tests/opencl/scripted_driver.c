/* An OpenCL driver for the real loader, with the answers that no installed driver gives.
 *
 * DRIVER_PLATFORMS  each platform's number of devices, as in "2,0,17"; -1 is a failing platform
 * DRIVER_TEXT       the answer to every text query, in place of one that names the query
 * DRIVER_DIMENSIONS the number of work-item dimensions, in place of 3
 * DRIVER_CUSTOM     if set, every device is a custom one
 * DRIVER_FAILS      "info" or "context": such calls run out of resources
 *
 * Even devices are GPUs and odd ones CPUs. Each number differs from every other, so that two
 * swapped fields show.
 */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl_icd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_PLATFORMS = 16, MAX_DEVICES = 32, MAX_DIMENSIONS = 8 };

struct _cl_device_id {
    cl_icd_dispatch *dispatch;
    int number;
};

struct _cl_platform_id {
    cl_icd_dispatch *dispatch;
    int number, device_count;
    struct _cl_device_id devices[MAX_DEVICES];
};

struct _cl_context {
    cl_icd_dispatch *dispatch;
    cl_uint device_count;
    cl_device_id devices[MAX_DEVICES];
};

typedef struct {
    size_t room;
    void *value;
    size_t *size;
} Reply;

static cl_icd_dispatch dispatch;
static struct _cl_platform_id platforms[MAX_PLATFORMS];
static int contexts;

int live_contexts(void) {
    return contexts;
}

static int fails(const char *kind) {
    const char *failing = getenv("DRIVER_FAILS");
    return failing && strcmp(failing, kind) == 0;
}

static cl_int give(Reply reply, const void *value, size_t size) {
    if (reply.value && reply.room < size) {
        return CL_INVALID_VALUE;
    }
    if (reply.value) {
        memcpy(reply.value, value, size);
    }
    if (reply.size) {
        *reply.size = size;
    }
    return CL_SUCCESS;
}

static cl_int give_text(Reply reply, const char *label, int number) {
    char named[64];
    snprintf(named, sizeof named, "%s %d", label, number);
    const char *text = getenv("DRIVER_TEXT") ? getenv("DRIVER_TEXT") : named;
    return give(reply, text, strlen(text) + 1);
}

static cl_int platform_info(cl_platform_id platform, cl_platform_info query, size_t room,
                            void *value, size_t *size) {
    Reply reply = {room, value, size};
    switch (query) {
    case CL_PLATFORM_EXTENSIONS:
        return give(reply, "cl_khr_icd", sizeof "cl_khr_icd");
    case CL_PLATFORM_ICD_SUFFIX_KHR:
        return give(reply, "TEST", sizeof "TEST");
    case CL_PLATFORM_NAME:
        return give_text(reply, "platform", platform->number);
    case CL_PLATFORM_VENDOR:
        return give_text(reply, "vendor", platform->number);
    case CL_PLATFORM_VERSION:
        return give_text(reply, "OpenCL 1.2 scripted", platform->number);
    }
    return CL_INVALID_VALUE;
}

static cl_device_type type_of(cl_device_id device) {
    if (getenv("DRIVER_CUSTOM")) {
        return CL_DEVICE_TYPE_CUSTOM;
    }
    return device->number % 2 ? CL_DEVICE_TYPE_CPU : CL_DEVICE_TYPE_GPU;
}

static cl_int device_ids(cl_platform_id platform, cl_device_type type, cl_uint room,
                         cl_device_id *devices, cl_uint *count) {
    if (platform->device_count < 0) {
        return CL_OUT_OF_HOST_MEMORY;
    }
    if (type == CL_DEVICE_TYPE_ALL) {
        type &= ~(cl_device_type)CL_DEVICE_TYPE_CUSTOM;
    }
    cl_uint found = 0;
    for (int i = 0; i < platform->device_count; i++) {
        if (type_of(&platform->devices[i]) & type) {
            if (devices && found < room) {
                devices[found] = &platform->devices[i];
            }
            found++;
        }
    }
    if (count) {
        *count = found;
    }
    return found ? CL_SUCCESS : CL_DEVICE_NOT_FOUND;
}

static cl_int device_info(cl_device_id device, cl_device_info query, size_t room, void *value,
                          size_t *size) {
    Reply reply = {room, value, size};
    const char *stated = getenv("DRIVER_DIMENSIONS");
    cl_uint dimensions = stated ? (cl_uint)atoi(stated) : 3;
    size_t item_sizes[MAX_DIMENSIONS] = {11, 22, 33, 44, 55, 66, 77, 88};
    cl_uint narrow = 0x80000000u + query;
    cl_ulong wide = 0x8000000000000000u + query;
    if (fails("info")) {
        return CL_OUT_OF_RESOURCES;
    }
    switch (query) {
    case CL_DEVICE_NAME:
        return give_text(reply, "device", device->number);
    case CL_DEVICE_VENDOR:
        return give_text(reply, "maker", device->number);
    case CL_DRIVER_VERSION:
        return give_text(reply, "driver", device->number);
    case CL_DEVICE_EXTENSIONS:
        return give_text(reply, "extensions", device->number);
    case CL_DEVICE_TYPE:
        return give(reply, &(cl_device_type){type_of(device)}, sizeof(cl_device_type));
    case CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS:
        return give(reply, &dimensions, sizeof dimensions);
    case CL_DEVICE_MAX_WORK_ITEM_SIZES:
        return give(reply, item_sizes, dimensions * sizeof(size_t));
    case CL_DEVICE_IMAGE2D_MAX_WIDTH:
    case CL_DEVICE_IMAGE2D_MAX_HEIGHT:
    case CL_DEVICE_IMAGE3D_MAX_WIDTH:
    case CL_DEVICE_IMAGE3D_MAX_HEIGHT:
    case CL_DEVICE_IMAGE3D_MAX_DEPTH:
    case CL_DEVICE_MAX_WORK_GROUP_SIZE:
        return give(reply, &(size_t){wide}, sizeof(size_t));
    case CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE:
    case CL_DEVICE_LOCAL_MEM_SIZE:
    case CL_DEVICE_GLOBAL_MEM_SIZE:
    case CL_DEVICE_MAX_MEM_ALLOC_SIZE:
    case CL_DEVICE_QUEUE_PROPERTIES:
        return give(reply, &wide, sizeof wide);
    }
    return give(reply, &narrow, sizeof narrow);
}

static cl_context create_context(const cl_context_properties *properties, cl_uint count,
                                 const cl_device_id *devices,
                                 void (*notify)(const char *, const void *, size_t, void *),
                                 void *data, cl_int *status) {
    (void)properties, (void)notify, (void)data;
    *status = fails("context") ? CL_OUT_OF_RESOURCES : CL_SUCCESS;
    if (*status) {
        return NULL;
    }
    cl_context context = malloc(sizeof *context);
    context->dispatch = &dispatch;
    context->device_count = count;
    memcpy(context->devices, devices, count * sizeof *devices);
    contexts++;
    return context;
}

static cl_int release_context(cl_context context) {
    free(context);
    contexts--;
    return CL_SUCCESS;
}

static cl_int context_info(cl_context context, cl_context_info query, size_t room, void *value,
                           size_t *size) {
    if (query != CL_CONTEXT_DEVICES) {
        return CL_INVALID_VALUE;
    }
    Reply reply = {room, value, size};
    return give(reply, context->devices, context->device_count * sizeof(cl_device_id));
}

static cl_int platform_ids(cl_uint room, cl_platform_id *ids, cl_uint *count) {
    dispatch.clGetPlatformInfo = platform_info;
    dispatch.clGetDeviceIDs = device_ids;
    dispatch.clGetDeviceInfo = device_info;
    dispatch.clCreateContext = create_context;
    dispatch.clReleaseContext = release_context;
    dispatch.clGetContextInfo = context_info;
    cl_uint found = 0;
    for (char *rest = getenv("DRIVER_PLATFORMS"); *rest; rest += *rest == ',', found++) {
        cl_platform_id platform = &platforms[found];
        platform->dispatch = &dispatch;
        platform->number = (int)found;
        platform->device_count = (int)strtol(rest, &rest, 10);
        for (int i = 0; i < MAX_DEVICES; i++) {
            platform->devices[i] = (struct _cl_device_id){&dispatch, 100 * (int)found + i};
        }
        if (ids && found < room) {
            ids[found] = platform;
        }
    }
    if (count) {
        *count = found;
    }
    return CL_SUCCESS;
}

void *clGetExtensionFunctionAddress(const char *name) {
    if (strcmp(name, "clGetPlatformInfo") == 0) {
        return (void *)platform_info;
    }
    return strcmp(name, "clIcdGetPlatformIDsKHR") == 0 ? (void *)platform_ids : NULL;
}
