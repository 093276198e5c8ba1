/* engine/expr/functions/catalog.h: what sql/catalog/ builds its functions from. */
#pragma once

/* Stands between the parts of a name in the result of omega_name_key, since a part may hold dots.
 */
#define NAME_KEY_SEPARATOR '\x1f'
