// SPDX-License-Identifier: GPL-2.0-only
#include "cli/vm/domain/document.h"

#include <ctype.h>
#include <libxml/parser.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "shared/lib/input.h"

/* A node's _private points to one of these, or is NULL while nothing in it has been taken. */
static char taken_in_part, taken_whole;

/* The parser's later errors are only consequences of its first. */
static void keep_first_error(void *first, xmlError *error)
{
	if (error->level > XML_ERR_WARNING && !((xmlError *)first)->code)
		xmlCopyError(error, first);
}

static int parse(struct document *document, int fd, struct error *error)
{
	xmlError first = { 0 };
	int failed = 0;

	/* No option here loads a DTD, substitutes an entity or follows an XInclude. */
	xmlSetStructuredErrorFunc(&first, (xmlStructuredErrorFunc)keep_first_error);
	document->xml = xmlReadFd(fd, NULL, NULL, XML_PARSE_NONET | XML_PARSE_BIG_LINES);
	xmlSetStructuredErrorFunc(NULL, NULL);

	if (!document->xml) {
		const char *cause = first.message ?: "unknown error";

		failed = error_usage(error, "%s:%d: cannot read this as XML: %.*s", document->file,
				     first.line ?: 1, (int)strcspn(cause, "\n"), cause);
	}
	xmlResetError(&first);
	return failed;
}

int document_open(struct document *document, const char *file, struct strings *texts,
		  struct error *error)
{
	int fd = input_stream_open(file, error);
	const xmlDtd *dtd;
	int failed;

	*document = (struct document){ .file = file, .texts = texts };
	if (fd < 0 && access(file, F_OK))
		return error_prefix(error, "cannot read the domain %s", file);
	if (fd < 0)
		return error_prefix(error, "%s: cannot read this as XML", file);
	failed = parse(document, fd, error);
	close(fd);
	if (failed)
		return failed;

	/* Entities are not expanded, so a path that used one would silently lose a part. */
	dtd = document->xml->intSubset;
	if (dtd && (dtd->children || dtd->SystemID))
		return error_usage(
			error, "%s: a domain cannot have a DTD or entities; remove the <!DOCTYPE>",
			file);

	document->root = xmlDocGetRootElement(document->xml);
	document->xpath = checked(xmlXPathNewContext(document->xml));
	return 0;
}

void document_close(struct document *document)
{
	xmlXPathFreeContext(document->xpath);
	xmlFreeDoc(document->xml);
}

xmlNode *document_find(struct document *document, xmlNode *node, const char *path)
{
	xmlXPathObject *matches = checked(xmlXPathNodeEval(node, BAD_CAST path, document->xpath));
	xmlNode *first = xmlXPathNodeSetItem(matches->nodesetval, 0);

	xmlXPathFreeObject(matches);
	return first;
}

static const char *text_of(const struct document *document, const xmlNode *node)
{
	char *content = node ? (char *)xmlNodeGetContent(node) : NULL;
	const char *start = content ? content + strspn(content, " \t\r\n") : "";
	size_t length = strlen(start);

	while (length && isspace((unsigned char)start[length - 1]))
		length--;
	if (length)
		strings_addf(document->texts, "%.*s", (int)length, start);
	xmlFree(content);
	return length ? document->texts->items[document->texts->count - 1] : NULL;
}

const char *document_peek(struct document *document, xmlNode *node, const char *path)
{
	return text_of(document, document_find(document, node, path));
}

static void take_in_part(xmlNode *node)
{
	for (; node && !node->_private; node = node->parent)
		node->_private = &taken_in_part;
}

const char *document_take(struct document *document, xmlNode *node, const char *path)
{
	xmlNode *match = document_find(document, node, path);

	take_in_part(match);
	return text_of(document, match);
}

void document_take_all(struct document *document, xmlNode *node, const char *path)
{
	xmlXPathObject *matches = checked(xmlXPathNodeEval(node, BAD_CAST path, document->xpath));

	for (int i = 0; i < xmlXPathNodeSetGetLength(matches->nodesetval); i++) {
		xmlNode *match = matches->nodesetval->nodeTab[i];

		take_in_part(match);
		match->_private = &taken_whole;
	}
	xmlXPathFreeObject(matches);
}

/* The notice shows only one attribute, which tells the kind. The others may hold a password. */
static void name_element(const struct document *document, const xmlNode *element)
{
	static const char *const kinds[] = { "type", "model", "mode", "name", "dev" };
	const xmlAttr *kind = NULL;
	xmlChar buffer[128];
	xmlChar *name = xmlBuildQName(element->name, element->ns ? element->ns->prefix : NULL,
				      buffer, sizeof(buffer));

	for (size_t i = 0; !kind && i < ARRAY_SIZE(kinds); i++)
		kind = xmlHasProp(element, BAD_CAST kinds[i]);
	if (kind)
		document_notice(document, element, "ignoring <%s %s='%s'>", name, kind->name,
				text_of(document, (const xmlNode *)kind) ?: "");
	else
		document_notice(document, element, "ignoring <%s>", name);
	if (name != buffer && name != element->name)
		xmlFree(name);
}

static void name_untaken(const struct document *document, xmlNode *element)
{
	if (!element->_private)
		name_element(document, element);
	if (element->_private != &taken_in_part)
		return;

	for (const xmlAttr *attribute = element->properties; attribute; attribute = attribute->next)
		if (!attribute->_private)
			document_notice(
				document, element, "ignoring %s='%s' in <%s>", attribute->name,
				text_of(document, (const xmlNode *)attribute) ?: "", element->name);
	for (xmlNode *child = xmlFirstElementChild(element); child;
	     child = xmlNextElementSibling(child))
		name_untaken(document, child);
}

void document_name_untaken(const struct document *document)
{
	name_untaken(document, document->root);
}
