#include "fuzz.h"

#include "system/file.h"

#include <fcntl.h>
#include <unistd.h>

slice take(slice *input, size_t size) {
    slice front = {input->at, size < input->size ? size : input->size};
    *input = (slice){input->at + front.size, input->size - front.size};
    return front;
}

json_t *take_head(slice *input) {
    size_t size = strnlen((const char *)input->at, input->size);
    json_t *head = size && *input->at == '{' ? json_loadb((const char *)input->at, size, 0, NULL) : NULL;
    take(input, head ? size + 1 : 0);
    return head;
}

void write_file(const char *path, const slice *parts, size_t count) {
    unlink(path); // emptying it would make ext4 wait for the disk
    int file = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    for (size_t i = 0; i < count; i++)
        REQUIRE(nx_write_all(file, parts[i].at, parts[i].size));
    close(file);
}

slice read_file(const char *path) {
    int file;
    size_t size;
    REQUIRE(nx_open_file(path, &file, &size, NULL) == NX_OK);
    uint8_t *all = malloc(size + 1);
    REQUIRE(all && read(file, all, size) == (ssize_t)size);
    close(file);
    return (slice){all, size};
}
