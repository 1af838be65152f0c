// A 64-bit hash for seeds and state. It tells things apart; it does not resist an adversary.
#ifndef NX_CORE_HASH_H
#define NX_CORE_HASH_H

#include <stdint.h>
#include <string.h>

// One round of SplitMix64 a word.
static inline uint64_t nx_hash_word(uint64_t hash, uint64_t word) {
    uint64_t x = (hash ^ word) + 0x9e3779b97f4a7c15;
    x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
    x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
    return x ^ (x >> 31);
}

static inline uint64_t nx_hash_text(uint64_t hash, const char *text) {
    do
        hash = nx_hash_word(hash, (unsigned char)*text);
    while (*text++);
    return hash;
}

// Eight bytes a word; the last is filled up with zeros.
static inline uint64_t nx_hash_bytes(uint64_t hash, const void *bytes, size_t size) {
    uint64_t word;
    size_t done = 0;
    for (; done + sizeof word <= size; done += sizeof word) {
        memcpy(&word, (const char *)bytes + done, sizeof word);
        hash = nx_hash_word(hash, word);
    }
    word = 0;
    if (done < size)
        memcpy(&word, (const char *)bytes + done, size - done);
    return nx_hash_word(hash, word);
}

#endif
