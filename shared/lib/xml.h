/* SPDX-License-Identifier: GPL-2.0-only */
/* Building a domain's XML with libxml2, which does all the escaping. */
#ifndef SHARED_LIB_XML_H
#define SHARED_LIB_XML_H

#include <libxml/tree.h>
#include <stdbool.h>
#include <stdint.h>

/* xml_add(parent, "name", "attribute", "value", ...) adds a last child, and returns it. */
#define xml_add(parent, ...) xml_add_element(parent, (const char *[]){ __VA_ARGS__, NULL })
xmlNode *xml_add_element(xmlNode *parent, const char *const *name_and_attributes);

void xml_add_text(xmlNode *element, const char *text);

/* Whether @text is UTF-8, and all of its characters are allowed in XML. */
bool xml_can_hold(const char *text);

/*
 * Gives @device, the last child of <devices>, a slot on the root bus. Otherwise libvirt would add a
 * PCIe root port for it, and each of those slows the boot.
 */
void xml_place_on_root_bus(xmlNode *device);

struct number_text {
	char text[24];
};

struct number_text xml_number(uint64_t number);

/* Returns @element as UTF-8 text, for the caller to free. */
char *xml_to_text(xmlNode *element);

#endif
