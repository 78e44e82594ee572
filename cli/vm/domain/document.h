/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * An XML file that records which of its parts the caller has taken, that is, acted on. At the end a
 * notice names each other part, so no setting is dropped in silence, even one that is new in libvirt.
 *
 * Each @path is an XPath from @node.
 */
#ifndef CLI_VM_DOMAIN_DOCUMENT_H
#define CLI_VM_DOMAIN_DOCUMENT_H

#include <libxml/xpath.h>
#include <stdbool.h>

#include "shared/lib/error.h"
#include "shared/lib/strings.h"

struct document {
	const char *file;
	xmlDoc *xml;
	xmlNode *root;
	xmlXPathContext *xpath;
	struct strings *texts; /* the caller's; owns every string that is returned */
};

/* Reads @file, and no file or URL that it refers to. Call document_close() even after a failure. */
int document_open(struct document *document, const char *file, struct strings *texts,
		  struct error *error);
void document_close(struct document *document);

/* The first match, or NULL. */
xmlNode *document_find(struct document *document, xmlNode *node, const char *path);
/* The text of the first match without the space around it; NULL if there is none. */
const char *document_peek(struct document *document, xmlNode *node, const char *path);

/* As document_peek(), and takes that text. An element's attributes are not taken with it. */
const char *document_take(struct document *document, xmlNode *node, const char *path);
/* Takes every match, with all that it holds. */
void document_take_all(struct document *document, xmlNode *node, const char *path);

/* Prints a notice for each element and attribute that has not been taken. */
void document_name_untaken(const struct document *document);

/* A message that starts with the file and @node's line. */
#define document_notice(document, node, format, ...) \
	notice("%s:%ld: " format, (document)->file, xmlGetLineNo(node), ##__VA_ARGS__)
#define document_refuse(error, document, node, format, ...) \
	error_usage(error, "%s:%ld: " format, (document)->file, xmlGetLineNo(node), ##__VA_ARGS__)

#endif
