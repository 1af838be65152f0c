#include "launch/catalog/s3.h"

#include "launch/catalog/url.h"
#include "launch/readers/paths.h"
#include "system/file.h"
#include "system/sha256.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#define NAME_LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-._"

typedef struct account {
    const char *key, *secret, *token, *region, *endpoint;
} account;

static const char *variable(const char *name, const char *otherwise) {
    const char *value = getenv(name);
    return value && *value ? value : otherwise;
}

static char *trimmed(char *text) {
    text += strspn(text, " \t");
    for (size_t end = strlen(text); end && strchr(" \t", text[end - 1]); end--)
        text[end - 1] = '\0';
    return text;
}

static void take_line(char *line, account *found) {
    static const char *const names[] = {"aws_access_key_id", "aws_secret_access_key", "aws_session_token", "region",
                                        "endpoint_url"};
    const char **places[] = {&found->key, &found->secret, &found->token, &found->region, &found->endpoint};
    const char *name = trimmed(strsep(&line, "=")), *value = line ? trimmed(line) : "";
    for (size_t i = 0; i < NX_COUNT(names); i++)
        if (*value && strcasecmp(name, names[i]) == 0)
            *places[i] = value;
}

// Reads the section [PROFILE] or [profile PROFILE] of a file, if it exists.
static nx_status read_profile(nx_arena *arena, const char *path, const char *profile, account *found, nx_error *error) {
    if (nx_path_from(arena, path, ".", &path, NULL) != NX_OK || access(path, F_OK) != 0)
        return NX_OK;
    char *text;
    size_t size;
    if (strcmp(path, "/dev/null") == 0) // the usual way to have none
        return NX_OK;
    NX_TRY(nx_read_text_file(arena, path, &text, &size, error));
    text += nx_byte_order_mark(text);
    for (bool inside = false; text;) {
        char *line = trimmed(strsep(&text, "\r\n"));
        if (*line == '[') {
            line += nx_starts_in_any_case(line, "[profile ") ? strlen("[profile ") : 1;
            inside = strcmp(trimmed(strsep(&line, "]")), profile) == 0;
        } else if (inside) {
            take_line(line, found);
        }
    }
    return NX_OK;
}

static nx_status find_account(nx_arena *arena, account *found, nx_error *error) {
    const char *profile = variable("AWS_PROFILE", "default");
    *found = (account){.region = "us-east-1"};
    NX_TRY(read_profile(arena, variable("AWS_CONFIG_FILE", "~/.aws/config"), profile, found, error));
    NX_TRY(read_profile(arena, variable("AWS_SHARED_CREDENTIALS_FILE", "~/.aws/credentials"), profile, found, error));
    if (variable("AWS_ACCESS_KEY_ID", NULL)) {
        found->key = getenv("AWS_ACCESS_KEY_ID");
        found->secret = variable("AWS_SECRET_ACCESS_KEY", NULL);
        found->token = variable("AWS_SESSION_TOKEN", NULL);
    }
    found->region = variable("AWS_REGION", variable("AWS_DEFAULT_REGION", found->region));
    found->endpoint = variable("AWS_ENDPOINT_URL_S3", variable("AWS_ENDPOINT_URL", found->endpoint));
    if (found->key && !found->secret)
        return nx_fail(error, NX_INVALID,
                       "AWS_SECRET_ACCESS_KEY: there is an access key and no secret; give both or neither");
    if (found->token && strpbrk(found->token, "\r\n"))
        return nx_fail(error, NX_INVALID, "AWS_SESSION_TOKEN: it holds a line break; set it again");
    if (found->region[strspn(found->region, NAME_LETTERS)])
        return nx_fail(error, NX_INVALID, "AWS_REGION: that is no region; give one such as eu-west-1");
    if (found->endpoint && !nx_starts_in_any_case(found->endpoint, "https://") &&
        !nx_starts_in_any_case(found->endpoint, "http://"))
        return nx_fail(error, NX_INVALID,
                       "AWS_ENDPOINT_URL: that is no https or http URL; give one such as https://HOST:PORT");
    return NX_OK;
}

static const char *object_url(nx_arena *arena, const account *own, const char *bucket, const char *key) {
    if (own->endpoint) {
        const char *slash = own->endpoint[strlen(own->endpoint) - 1] == '/' ? "" : "/";
        return nx_arena_format(arena, "%s%s%s%s", own->endpoint, slash, bucket, key);
    }
    if (strchr(bucket, '.')) // which Amazon's certificate would not cover in a host's name
        return nx_arena_format(arena, "https://s3.%s.amazonaws.com/%s%s", own->region, bucket, key);
    return nx_arena_format(arena, "https://%s.s3.%s.amazonaws.com%s", bucket, own->region, key);
}

static bool sign(nx_arena *arena, const account *own, const char *body_sha256, nx_http_request *request) {
    char of_nothing[NX_SHA256_SIZE];
    nx_sha256("", 0, of_nothing);
    request->user_name = own->key;
    request->password = own->secret;
    request->signing = nx_arena_format(arena, "aws:amz:%s:s3", own->region);
    request->headers[0] = nx_arena_format(arena, "x-amz-content-sha256: %s", body_sha256 ? body_sha256 : of_nothing);
    request->headers[1] = own->token ? nx_arena_format(arena, "x-amz-security-token: %s", own->token) : NULL;
    return request->signing && request->headers[0] && (request->headers[1] || !own->token);
}

nx_status nx_address_s3(nx_arena *arena, const char *url, const char *body_sha256, nx_http_request *request,
                        nx_error *error) {
    const char *rest = url + strlen("s3://"), *path = rest + strspn(rest, NAME_LETTERS);
    if (path == rest || *rest == '.' || *path != '/' || strpbrk(path, "?#"))
        return nx_fail(error, NX_INVALID, "%s: that is no S3 object; write s3://BUCKET/KEY, with no user and no query",
                       nx_public_url(arena, url));
    account own;
    NX_TRY(find_account(arena, &own, error));
    const char *bucket = nx_arena_format(arena, "%.*s", (int)(path - rest), rest);
    const char *key = nx_percent_encoded(arena, nx_percent_decoded(arena, path, strlen(path)), "/");
    request->url = bucket && key ? object_url(arena, &own, bucket, key) : NULL;
    request->certificates = variable("AWS_CA_BUNDLE", request->certificates);
    return request->url && (!own.key || sign(arena, &own, body_sha256, request)) ? NX_OK : nx_out_of_memory(error);
}

const char *nx_s3_remedy(bool was_signed, int code) {
    if (code == 404)
        return "check the bucket's name and the key";
    if (code == 301 || code == 400)
        return "set AWS_REGION to the bucket's region, and check your keys";
    return was_signed
               ? "check your AWS keys and their rights, AWS_REGION and this machine's clock"
               : "no keys were found, so set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or an AWS_PROFILE that holds "
                 "keys; `aws configure export-credentials --format env` prints those of an SSO or role profile";
}
