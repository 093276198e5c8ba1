/* client/hosts/certificates.h: a system's own certificate authority, and what it gives each host.
 */
#pragma once

#include "base/config.h"

/* The names of the files that a host gets. */
#define HOST_TLS_FILES ((struct tls_files){"ca.crt", "host.crt", "host.key"})

/* Writes those files in host_folder, for a host's name or address. The authority is ca.key and
 * ca.crt in authority_folder, and is made if there is no ca.crt. Both folders must exist. */
MUST_CHECK int certificate_issue(const char *authority_folder, const char *host,
                                 const char *host_folder, struct error *err);
