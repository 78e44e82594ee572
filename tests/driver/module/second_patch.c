// SPDX-License-Identifier: GPL-2.0-only
/* live_patch.ko under another name, so that two livepatches can be loaded at once. */
#include "live_patch.c" /* NOLINT(bugprone-suspicious-include) */
