#include "system/http.h"

#define CURL_DISABLE_TYPECHECK
#include <curl/curl.h>

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

// clang-format off
#define FUNCTIONS(X) \
    X(global_init) X(free) X(slist_append) X(slist_free_all) \
    X(easy_init) X(easy_setopt) X(easy_getinfo) X(easy_strerror) X(easy_escape) X(easy_cleanup) \
    X(multi_init) X(multi_add_handle) X(multi_perform) X(multi_poll) X(multi_info_read) X(multi_remove_handle) \
    X(multi_cleanup)
// clang-format on

enum { CONNECT_LIMIT_S = 10, CANCEL_CHECK_MS = 50 };

struct nx_http {
#define DECLARE(name) __typeof__(curl_##name) *(name);
    FUNCTIONS(DECLARE)
};

typedef struct exchange {
    const nx_http *http;
    const nx_http_request *request;
    CURL *easy;
    bool declined;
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
    if (last && code >= 200 && self->request->answered)
        self->request->answered(self->request->user, (int)code);
    return one * size;
}

static size_t take_body(char *bytes, size_t one, size_t size, void *user) {
    exchange *self = user;
    self->declined = self->request->receive && !self->request->receive(self->request->user, bytes, size);
    return self->declined ? 0 : one * size;
}

static void configure(exchange *self, struct curl_slist *headers) {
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
    if (strcmp(request->method, "POST") == 0) {
        SET(POSTFIELDSIZE_LARGE, (curl_off_t)request->body_size);
        SET(POSTFIELDS, request->body ? request->body : "");
    }
}

static CURLcode perform(exchange *self, CURLM *multi) {
    const nx_http *http = self->http;
    const nx_http_request *request = self->request;
    int count = 0;
    while (http->multi_perform(multi, &count) == CURLM_OK && count > 0) {
        if (request->cancelled && request->cancelled(request->user))
            return CURLE_OK;
        http->multi_poll(multi, NULL, 0, CANCEL_CHECK_MS, NULL);
    }
    const CURLMsg *outcome = http->multi_info_read(multi, &count);
    return self->declined ? CURLE_OK : outcome ? outcome->data.result : CURLE_OUT_OF_MEMORY;
}

nx_status nx_http_send(const nx_http *http, const nx_http_request *request, nx_error *error) {
    exchange self = {.http = http, .request = request, .easy = http->easy_init()};
    CURLM *multi = http->multi_init();
    char type[128]; // with no value, it takes away libcurl's own
    (void)snprintf(type, sizeof type, "Content-Type: %s", request->content_type ? request->content_type : "");
    struct curl_slist *headers = http->slist_append(NULL, type);
    CURLcode result = CURLE_OUT_OF_MEMORY;
    if (self.easy && multi && headers && http->slist_append(headers, "Expect:")) {
        configure(&self, headers);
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
