#include "launch/catalog/transfer.h"

#include "core/listener.h"
#include "core/pace.h"
#include "launch/catalog/s3.h"
#include "launch/catalog/url.h"
#include "launch/readers/paths.h"
#include "system/file.h"
#include "system/numbers.h"
#include "system/sha256.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    MAX_REDIRECTS = 5,
    MAX_POOR_ATTEMPTS = 4,
    GOOD_GAIN = 1 << 15,
    MIB = 1 << 20,
    STALL_S = 30,
    LIMIT_MIB = 4096,
    NOTE_EVERY_S = 2
};

typedef struct transfer {
    nx_arena *arena;
    const char *where, *url, *shown;
    const nx_http *http;
    nx_listener listener;
    double stall, limit;   // s; MiB
    double noted;          // s: when its progress was last told
    int file, code, cause; // the last two: an HTTP status and an errno
    int64_t size;          // of the file
    bool too_large, stopped, broke_off;
    nx_http_reply reply;
    nx_error *error;
} transfer;

static nx_status read_limit(const char *name, double *limit, nx_error *error) {
    const char *text = getenv(name);
    size_t count;
    if (!text || !*text || (nx_parse_numbers(text, strlen(text), limit, 1, &count) && count == 1 && *limit > 0))
        return NX_OK;
    return nx_fail(error, NX_INVALID, "%s=%.40s: that is no number above 0; correct it, or unset it", name, text);
}

static bool cancelled(void *user) {
    transfer *self = user;
    return self->stopped = self->listener.wants_stop && self->listener.wants_stop(self->listener.self);
}

static nx_status prepare(transfer *self, const char *body_sha256, nx_http_request *request) {
    self->shown = nx_public_url(self->arena, self->url);
    self->stall = STALL_S;
    self->limit = LIMIT_MIB;
    NX_TRY(read_limit("NEXUS_STALL_SECONDS", &self->stall, self->error));
    NX_TRY(read_limit("NEXUS_MAX_ASSET_MIB", &self->limit, self->error));
    const char *bundle = getenv("CURL_CA_BUNDLE");
    *request = (nx_http_request){.method = "GET",
                                 .url = self->url,
                                 .certificates = bundle && *bundle ? bundle : getenv("SSL_CERT_FILE"),
                                 .stall_limit = self->stall,
                                 .reply = &self->reply,
                                 .cancelled = cancelled,
                                 .user = self};
    if (nx_starts_in_any_case(self->url, "s3://"))
        NX_TRY(nx_address_s3(self->arena, self->url, body_sha256, request, self->error));
    else if (!(request->url = nx_percent_encoded(self->arena, self->url, "%:/?#[]@!$&'()*+,;=")))
        return nx_out_of_memory(self->error);
    return nx_http_open(self->arena, &self->http, self->error);
}

static nx_status refuse_answer(const transfer *self, bool was_signed) {
    int code = self->reply.code;
    const char *remedy = code >= 500 || code == 429                  ? "try again later"
                         : nx_starts_in_any_case(self->url, "s3://") ? nx_s3_remedy(was_signed, code)
                                                                     : "check the URL, and your right to read it";
    return nx_fail(self->error, code == 404 ? NX_NOT_FOUND : NX_SYSTEM, "%s: %s answers with HTTP status %d; %s",
                   self->where, self->shown, code, remedy);
}

static nx_status exchange(transfer *self, const nx_http_request *request) {
    nx_error why;
    nx_status status = nx_http_send(self->http, request, &why);
    self->broke_off = status != NX_OK;
    if (self->stopped)
        return nx_fail(self->error, NX_SYSTEM, "%s: the transfer of %s was stopped; run again to go on", self->where,
                       self->shown);
    if (status != NX_OK)
        return nx_fail(self->error, status, "%s: the transfer of %s failed (%.300s); check the network, and run again",
                       self->where, self->shown, why.message);
    return NX_OK;
}

// ---- Downloads ----

static void empty(transfer *self) {
    self->size = 0;
    if (ftruncate(self->file, 0) != 0)
        self->cause = errno;
}

static bool has_content(const transfer *self) { return self->code == 200 || self->code == 206; }

static void answered(void *user, int code) {
    transfer *self = user;
    self->code = code;
    if (code == 200) // the whole file, whatever was asked
        empty(self);
}

static void show_progress(transfer *self, int64_t total) {
    double now = nx_wall_seconds();
    if (self->noted && now - self->noted < NOTE_EVERY_S)
        return;
    self->noted = now;
    if (total > 0)
        nx_tell(self->listener, "downloading %s: %.0f%% of %.2f MiB", self->shown,
                100 * (double)self->size / (double)total, (double)total / MIB);
    else
        nx_tell(self->listener, "downloading %s: %.1f MiB", self->shown, (double)self->size / MIB);
}

static bool receive(void *user, const char *bytes, size_t size) {
    transfer *self = user;
    if (self->code / 100 == 3) // libcurl tells where a redirect leads only once it has read it
        return self->reply.received < MIB;
    if (!has_content(self) || self->cause)
        return false;
    int64_t total = self->reply.size < 0 ? -1 : self->size - self->reply.received + self->reply.size;
    self->too_large = fmax((double)total, (double)self->size + (double)size) > self->limit * MIB;
    if (self->too_large)
        return false;
    show_progress(self, total);
    self->size += (int64_t)size;
    self->cause = nx_write_all(self->file, bytes, size) ? 0 : errno;
    return !self->cause;
}

// Keys and passwords stay behind, even where the redirect leads to the same host.
static nx_status follow_redirects(transfer *self, nx_http_request request) {
    request.answered = answered;
    request.receive = receive;
    request.resume_at = self->size;
    for (int hops = 0; hops <= MAX_REDIRECTS; hops++) {
        self->code = 0;
        NX_TRY(exchange(self, &request));
        const char *next = self->reply.location;
        if (self->code / 100 != 3 || !*next)
            return has_content(self) || (self->code == 416 && self->size) ? NX_OK
                                                                          : refuse_answer(self, request.signing);
        if (!nx_starts_in_any_case(next, "https://"))
            return nx_fail(self->error, NX_INVALID,
                           "%s: %s redirects to a URL that is not https; give one that stays on https", self->where,
                           self->shown);
        request.signing = request.user_name = request.password = request.headers[0] = request.headers[1] = NULL;
        if (!(request.url = nx_url_without_user(self->arena, next)))
            return nx_out_of_memory(self->error);
    }
    return nx_fail(self->error, NX_INVALID, "%s: %s redirects over %d times; give the URL of the file itself",
                   self->where, self->shown, MAX_REDIRECTS);
}

nx_status nx_receive(nx_arena *arena, const char *where, const char *url, int file, nx_listener listener, bool *resumed,
                     nx_error *error) {
    transfer self = {.arena = arena, .where = where, .url = url, .listener = listener, .file = file, .error = error};
    nx_http_request request;
    NX_TRY(prepare(&self, NULL, &request));
    self.size = lseek(file, 0, SEEK_END);
    nx_status status;
    int64_t before, most = 0;
    int poor = 0;
    do { // again only while a broken transfer gains ground
        before = self.size;
        most = before > most ? before : most;
        *resumed = before > 0;
        status = follow_redirects(&self, request);
    } while (self.broke_off && !self.stopped && self.size > before &&
             (self.size - most >= GOOD_GAIN || ++poor < MAX_POOR_ATTEMPTS));
    if (self.too_large) {
        empty(&self);
        return nx_fail(error, NX_INVALID, "%s: %s is over %g MiB; check the URL, or raise NEXUS_MAX_ASSET_MIB", where,
                       self.shown, self.limit);
    }
    if (self.cause)
        return nx_fail(error, NX_SYSTEM, "%s: %s cannot be saved (%s); free some disk, or set NEXUS_ASSET_CACHE", where,
                       self.shown, strerror(self.cause));
    return status;
}

// ---- Uploads ----

static nx_status put(transfer *self, const void *bytes, size_t size) {
    char sha256[NX_SHA256_SIZE];
    nx_sha256(bytes, size, sha256);
    nx_http_request request;
    NX_TRY(prepare(self, sha256, &request));
    request.method = "PUT";
    request.content_type = "application/octet-stream";
    request.body = bytes;
    request.body_size = size;
    NX_TRY(exchange(self, &request));
    return self->reply.code / 100 == 2 ? NX_OK : refuse_answer(self, request.signing);
}

nx_status nx_send(nx_arena *arena, const char *path, const char *url, nx_listener listener, nx_error *error) {
    if (!nx_starts_in_any_case(url, "s3://"))
        return nx_fail(error, NX_INVALID, "%s: that is no s3 URL; write s3://BUCKET/KEY", nx_public_url(arena, url));
    int file;
    size_t size;
    NX_TRY(nx_open_file(path, &file, &size, error));
    void *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, file, 0);
    nx_status status = bytes == MAP_FAILED ? nx_cannot_read(path, errno, error) : NX_OK;
    close(file);
    NX_TRY(status);
    transfer self = {.arena = arena, .where = "--publish", .url = url, .listener = listener, .error = error};
    status = put(&self, bytes, size);
    munmap(bytes, size);
    return status;
}
