/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef PVFLUSH_VERSION_H
#define PVFLUSH_VERSION_H

/* DKMS builds the modules without configure, so configure.ac's version is repeated here. */
#define PVFLUSH_MODULE_VERSION "0.5.0"

#endif
