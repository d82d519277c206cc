/* Opens a GGUF model, and joins the headers of a split one. */
#include "gen/gguf.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define PART_SUFFIX "-%05u-of-%05u.gguf"

static bool fail_in(const char *path, gguf_error *error)
{
    const gguf_error cause = *error;
    return gguf_fail(error, "%s: %s", path, cause.message);
}

static bool read_file(const char *path, gguf_header *header, gguf_error *error)
{
    /* O_NONBLOCK keeps a pipe from hanging the open, and does nothing to a regular file. */
    const int descriptor = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    FILE *file = descriptor < 0 ? NULL : fdopen(descriptor, "rb");
    if (!file) {
        gguf_fail(error, "%s: %s", path, strerror(errno));
        if (descriptor >= 0) close(descriptor);
        return false;
    }
    struct stat status;
    const bool ok = fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode)
                        ? gguf_read_header(file, (uint64_t)status.st_size, header, error)
                        : gguf_fail(error, "a GGUF model must be a regular file");
    fclose(file);
    return ok || fail_in(path, error);
}

/* An absent key counts as 0. */
static double split_key(const gguf_header *header, const char *name)
{
    const gguf_key *key = gguf_find_key(header, name);
    return key ? key->number : 0;
}

/* Names each part after `path`, whose header is `given`. */
static bool name_parts(const char *path, const gguf_header *given, gguf_model *model, gguf_error *error)
{
    const double count = split_key(given, "split.count"), index = split_key(given, "split.no");
    if (!(count <= GGUF_MAX_PARTS && index >= 0 && index < count))
        return gguf_fail(error, "%s: split.no must be below split.count, whose limit is %d", path,
                         GGUF_MAX_PARTS);
    char suffix[32];
    const size_t tail =
        (size_t)snprintf(suffix, sizeof suffix, PART_SUFFIX, (unsigned)index + 1, (unsigned)count);
    const size_t length = strlen(path);
    if (length < tail || strcmp(path + length - tail, suffix) != 0)
        return gguf_fail(error, "%s: this is one part of a split model, so its name must end in %s", path,
                         suffix);
    for (unsigned part = 0; part < (unsigned)count; part++) {
        char *name = model->paths[model->part_count++] = strdup(path);
        if (!name) return gguf_fail(error, "%s: out of memory", path);
        snprintf(name + length - tail, tail + 1, PART_SUFFIX, part + 1, (unsigned)count);
    }
    return true;
}

static bool move_tensors(gguf_header *to, gguf_header *from, uint32_t part, gguf_error *error)
{
    const size_t total = to->tensor_count + from->tensor_count;
    to->bytes += from->bytes;
    if (total > GGUF_MAX_TENSORS || to->bytes > GGUF_MAX_HEADER_BYTES)
        return gguf_fail(error, "the parts together are above the limit of %d tensors or %d MiB of header",
                         GGUF_MAX_TENSORS, GGUF_MAX_HEADER_BYTES >> 20);
    gguf_tensor *tensors = realloc(to->tensors, (total + 1) * sizeof *tensors);
    if (!tensors) return gguf_fail(error, "out of memory");
    to->tensors = tensors;
    for (size_t i = 0; i < from->tensor_count; i++) {
        from->tensors[i].part = part;
        tensors[to->tensor_count++] = from->tensors[i];
    }
    from->tensor_count = 0;
    return true;
}

static bool read_part(gguf_model *model, uint32_t part, gguf_error *error)
{
    const char *path = model->paths[part];
    gguf_header later = {0};
    gguf_header *header = part == 0 ? &model->header : &later;
    bool ok = read_file(path, header, error);
    if (ok && (split_key(header, "split.no") != part ||
               split_key(header, "split.count") != (double)model->part_count))
        ok = gguf_fail(error, "%s: split.no or split.count does not match the file's name", path);
    if (ok && part > 0) ok = move_tensors(&model->header, &later, part, error) || fail_in(path, error);
    gguf_free_header(&later);
    return ok;
}

static bool read_parts(gguf_model *model, gguf_error *error)
{
    gguf_free_header(&model->header);
    for (uint32_t part = 0; part < model->part_count; part++)
        if (!read_part(model, part, error)) return false;
    const double expected = split_key(&model->header, "split.tensors.count");
    if (expected != 0 && expected != (double)model->header.tensor_count)
        return gguf_fail(error, "%s: split.tensors.count is %g, but the parts hold %zu", model->paths[0],
                         expected, model->header.tensor_count);
    return gguf_sort_header(&model->header, error) || fail_in(model->paths[0], error);
}

bool gguf_open(const char *path, gguf_model *model, gguf_error *error)
{
    *model = (gguf_model){.paths = (char **)calloc(GGUF_MAX_PARTS, sizeof(char *))};
    if (!model->paths) return gguf_fail(error, "%s: out of memory", path);
    if (!read_file(path, &model->header, error)) return false;
    /* A merged model keeps the key, with 0 in it. */
    if (split_key(&model->header, "split.count") > 1)
        return name_parts(path, &model->header, model, error) && read_parts(model, error);
    model->paths[model->part_count++] = strdup(path);
    return model->paths[0] || gguf_fail(error, "%s: out of memory", path);
}

void gguf_close(gguf_model *model)
{
    gguf_free_header(&model->header);
    for (size_t i = 0; i < model->part_count; i++) free(model->paths[i]);
    free((void *)model->paths);
    *model = (gguf_model){0};
}
