/* server/packet/overrides.h: the settings and addresses that packets have handed to this module.
 * They are kept on its first disk, and win over omega.conf. An address, named "address.MODULE",
 * holds at once; a setting holds from the module's next start. */
#pragma once

#include "base/config.h"
#include "base/io.h"

struct overrides;

/* Applies them to config, which it borrows, before the module is built. */
MUST_CHECK int overrides_open(struct config *config, uint32_t module, struct overrides **out,
                              struct error *err);
/* Accepts NULL. */
void overrides_close(struct overrides *overrides);

/* The MODULE of "address.MODULE", or NULL for any other name. */
const char *overrides_addressed_module(const char *name);
/* What can be told without a configuration: whether a packet may set that name to that value. */
MUST_CHECK int overrides_check(const char *name, const char *value, struct error *err);
/* As packet_host's change_setting. On the packet thread. */
MUST_CHECK int overrides_change(struct overrides *overrides, struct io *io, const char *name,
                                const char *value, int64_t stamp_us, struct error *err);

/* value is "" for one that was taken back. Any thread. */
typedef void override_visitor(void *context, const char *name, const char *value,
                              bool is_in_effect);
void overrides_list(struct overrides *overrides, override_visitor *visit, void *context);
