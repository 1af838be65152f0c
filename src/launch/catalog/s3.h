// Where an s3: URL leads and who asks, by the AWS variables and files. No metadata service is ever asked.
#ifndef NX_LAUNCH_CATALOG_S3_H
#define NX_LAUNCH_CATALOG_S3_H

#include "system/http.h"

// Sets the request's URL, and its signing where there are keys. `body_sha256` is null for a request with no body.
nx_status nx_address_s3(nx_arena *arena, const char *url, const char *body_sha256, nx_http_request *request,
                        nx_error *error);

// What to do about that HTTP status.
const char *nx_s3_remedy(bool was_signed, int code);

#endif
