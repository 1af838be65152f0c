#include "system/http.h"

#define CURL_DISABLE_TYPECHECK
#include "core/format.h"
#include <curl/curl.h>

#include <dlfcn.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

// clang-format off
#define FUNCTIONS(X) \
    X(global_init) X(free) X(slist_append) X(slist_free_all) \
    X(easy_init) X(easy_setopt) X(easy_getinfo) X(easy_strerror) X(easy_escape) X(easy_cleanup) \
    X(multi_init) X(multi_add_handle) X(multi_perform) X(multi_poll) X(multi_info_read) X(multi_remove_handle) \
    X(multi_cleanup)
// clang-format on

enum { CONNECT_LIMIT_S = 10, CANCEL_CHECK_MS = 50, LEAST_PROGRESS = 1024 };

struct nx_http {
#define DECLARE(name) __typeof__(curl_##name) *(name);
    FUNCTIONS(DECLARE)
};

typedef struct exchange {
    const nx_http *http;
    const nx_http_request *request;
    CURL *easy;
    bool declined;
    nx_http_reply *reply;
    curl_off_t moved; // bytes, when it last made progress
    double moved_at;  // s
    char reason[CURL_ERROR_SIZE];
} exchange;

nx_status nx_http_open(nx_arena *arena, const nx_http **http, nx_error *error) {
    nx_http *self = NX_NEW(arena, nx_http, 1);
    if (!self)
        return nx_out_of_memory(error);
    void *library = dlopen("libcurl.so.4", RTLD_NOW | RTLD_NODELETE);
    if (!library)
        return nx_fail(error, NX_UNSUPPORTED, "libcurl: cannot be loaded (%s); install your system's curl package",
                       dlerror());
    bool found = true;
#define FIND(name) found &= (self->name = (__typeof__(self->name))dlsym(library, "curl_" #name)) != NULL;
    FUNCTIONS(FIND)
    dlclose(library);
    if (!found || self->global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK)
        return nx_fail(error, NX_UNSUPPORTED, "libcurl: too old, or unable to start; install curl 7.66 or later");
    *http = self;
    return NX_OK;
}

const char *nx_http_escape(const nx_http *http, nx_arena *arena, const char *text) {
    char *escaped = http->easy_escape(NULL, text, 0);
    const char *kept = escaped ? nx_arena_format(arena, "%s", escaped) : NULL;
    http->free(escaped);
    return kept;
}

static size_t take_header(char *line, size_t one, size_t size, void *user) {
    const exchange *self = user;
    long code = 0;
    self->http->easy_getinfo(self->easy, CURLINFO_RESPONSE_CODE, &code);
    bool last = size > 0 && (*line == '\r' || *line == '\n');
    self->reply->code = (int)code;
    if (last && code >= 200 && self->request->answered)
        self->request->answered(self->request->user, (int)code);
    return one * size;
}

static size_t take_body(char *bytes, size_t one, size_t size, void *user) {
    exchange *self = user;
    curl_off_t length = -1;
    self->http->easy_getinfo(self->easy, CURLINFO_CONTENT_LENGTH_DOWNLOAD_T, &length);
    self->reply->size = length;
    self->declined = self->request->receive && !self->request->receive(self->request->user, bytes, size);
    self->reply->received += (int64_t)size;
    return self->declined ? 0 : one * size;
}

static CURLcode configure(exchange *self, struct curl_slist *headers) {
    const nx_http_request *request = self->request;
#define SET(option, value) self->http->easy_setopt(self->easy, CURLOPT_##option, value)
    SET(URL, request->url);
    SET(CUSTOMREQUEST, request->method);
    SET(UNIX_SOCKET_PATH, request->unix_socket);
    SET(NOPROXY, request->direct ? "*" : NULL);
    SET(HTTPHEADER, headers);
    SET(NOSIGNAL, 1L);
    SET(CONNECTTIMEOUT, (long)CONNECT_LIMIT_S);
    SET(TIMEOUT, request->time_limit);
    SET(ERRORBUFFER, self->reason);
    SET(HEADERFUNCTION, take_header);
    SET(HEADERDATA, self);
    SET(WRITEFUNCTION, take_body);
    SET(WRITEDATA, self);
    SET(SUPPRESS_CONNECT_HEADERS, 1L);
    if (request->certificates && *request->certificates)
        SET(CAINFO, request->certificates);
    char range[32];
    (void)snprintf(range, sizeof range, "%" PRId64 "-", request->resume_at);
    SET(RANGE, request->resume_at ? range : NULL);
    if (strcmp(request->method, "POST") == 0 || request->body) {
        SET(POSTFIELDSIZE_LARGE, (curl_off_t)request->body_size);
        SET(POSTFIELDS, request->body ? request->body : "");
    }
    if (!request->signing)
        return CURLE_OK;
    SET(USERNAME, request->user_name);
    SET(PASSWORD, request->password);
    return SET(AWS_SIGV4, request->signing);
}

// libcurl's own test averages over several seconds, and counts in whole ones.
static bool has_stalled(exchange *self) {
    struct timespec clock;
    clock_gettime(CLOCK_MONOTONIC, &clock);
    double now = (double)clock.tv_sec + (double)clock.tv_nsec / 1e9;
    curl_off_t sent = 0;
    self->http->easy_getinfo(self->easy, CURLINFO_SIZE_UPLOAD_T, &sent);
    if (!self->moved_at || sent + self->reply->received >= self->moved + LEAST_PROGRESS) {
        self->moved = sent + self->reply->received;
        self->moved_at = now;
    }
    return now - self->moved_at > self->request->stall_limit;
}

// False when memory runs out.
static bool list_headers(const nx_http *http, const nx_http_request *request, struct curl_slist **headers) {
    char type[128]; // with no value, it takes away libcurl's own
    (void)snprintf(type, sizeof type, "Content-Type: %s", request->content_type ? request->content_type : "");
    // Some versions of libcurl would sign a header that is only taken away.
    const char *lines[] = {request->signing && !request->content_type ? NULL : type,
                           request->signing ? NULL : "Expect:", request->headers[0], request->headers[1]};
    for (size_t i = 0; i < NX_COUNT(lines); i++) {
        struct curl_slist *longer = lines[i] ? http->slist_append(*headers, lines[i]) : *headers;
        if (lines[i] && !longer)
            return false;
        *headers = longer;
    }
    return true;
}

static CURLcode perform(exchange *self, CURLM *multi) {
    const nx_http *http = self->http;
    const nx_http_request *request = self->request;
    int count = 0;
    while (http->multi_perform(multi, &count) == CURLM_OK && count > 0) {
        if (request->cancelled && request->cancelled(request->user))
            return CURLE_OK;
        if (request->stall_limit && has_stalled(self)) {
            (void)nx_format(self->reason, sizeof self->reason, "it stalled for %g s", request->stall_limit);
            return CURLE_OPERATION_TIMEDOUT;
        }
        http->multi_poll(multi, NULL, 0, CANCEL_CHECK_MS, NULL);
    }
    const char *location = NULL;
    http->easy_getinfo(self->easy, CURLINFO_REDIRECT_URL, &location);
    (void)snprintf(self->reply->location, sizeof self->reply->location, "%s", location ? location : "");
    const CURLMsg *outcome = http->multi_info_read(multi, &count);
    return self->declined ? CURLE_OK : outcome ? outcome->data.result : CURLE_OUT_OF_MEMORY;
}

nx_status nx_http_send(const nx_http *http, const nx_http_request *request, nx_error *error) {
    nx_http_reply unread;
    exchange self = {.http = http,
                     .request = request,
                     .easy = http->easy_init(),
                     .reply = request->reply ? request->reply : &unread};
    *self.reply = (nx_http_reply){.size = -1};
    CURLM *multi = http->multi_init();
    struct curl_slist *headers = NULL;
    CURLcode result =
        self.easy && multi && list_headers(http, request, &headers) ? configure(&self, headers) : CURLE_OUT_OF_MEMORY;
    if (result == CURLE_UNKNOWN_OPTION)
        (void)snprintf(self.reason, sizeof self.reason, "this libcurl cannot sign S3 requests: install 7.88 or later");
    if (result == CURLE_OK) {
        http->multi_add_handle(multi, self.easy);
        result = perform(&self, multi);
        http->multi_remove_handle(multi, self.easy);
    }
    http->easy_cleanup(self.easy);
    http->multi_cleanup(multi);
    http->slist_free_all(headers);
    if (result == CURLE_OK)
        return NX_OK;
    return nx_fail(error, NX_SYSTEM, "%s", *self.reason ? self.reason : http->easy_strerror(result));
}
