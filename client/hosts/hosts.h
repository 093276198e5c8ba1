/* client/hosts/hosts.h: the files of a system that runs on several hosts. They are made in one
 * folder, the site, from which each host gets its part:
 *
 *     omega.conf  password  secret  ca.crt  ca.key  hosts/db1/  hosts/db2/ ...
 */
#pragma once

#include "base/config.h"

#define SITE_HOSTS_FOLDER "hosts"

/* Lays out the modules that a topology file describes. The caller ends *out with config_release,
 * also after an error. */
MUST_CHECK int topology_read(const char *path, struct config *out, struct error *err);
MUST_CHECK int topology_check_host(const char *host, struct error *err);

/* Makes the site, which must be new or empty, with a new id and secrets. */
MUST_CHECK int site_create(const char *site, struct config *config, struct error *err);
/* Writes a host's folder anew, from the site's files. */
MUST_CHECK int site_write_host(const char *site, const char *host, struct error *err);
