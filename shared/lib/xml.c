// SPDX-License-Identifier: GPL-2.0-only
#include "shared/lib/xml.h"

#include <inttypes.h>
#include <libxml/parserInternals.h>
#include <string.h>

#include "shared/lib/strings.h"

xmlNode *xml_add_element(xmlNode *parent, const char *const *name_and_attributes)
{
	xmlNode *element = checked(xmlNewNode(NULL, BAD_CAST name_and_attributes[0]));

	for (const char *const *pair = name_and_attributes + 1; pair[0]; pair += 2)
		checked(xmlNewProp(element, BAD_CAST pair[0], BAD_CAST pair[1]));
	xmlAddChild(parent, element);
	return element;
}

void xml_add_text(xmlNode *element, const char *text)
{
	xmlNodeAddContent(element, BAD_CAST text);
}

bool xml_can_hold(const char *text)
{
	while (*text) {
		int length = (int)strnlen(text, 4);
		int character = xmlGetUTF8Char(BAD_CAST text, &length);
		xmlChar shortest[4];

		/* The decoder lets a character pass that is spelt with more bytes than it needs. */
		if (!xmlIsCharQ(character) || xmlCopyCharMultiByte(shortest, character) != length)
			return false;
		text += length;
	}
	return true;
}

void xml_place_on_root_bus(xmlNode *device)
{
	/* Slot 0 is the host bridge, and slot 1 is kept for a display. */
	unsigned int slot = 2;

	for (xmlNode *other = device->prev; other; other = other->prev)
		slot += other->last && xmlStrEqual(other->last->name, BAD_CAST "address");
	xml_add(device, "address", "type", "pci", "bus", "0", "slot", xml_number(slot).text);
}

struct number_text xml_number(uint64_t number)
{
	struct number_text result;

	snprintf(result.text, sizeof(result.text), "%" PRIu64, number);
	return result;
}

char *xml_to_text(xmlNode *element)
{
	xmlBuffer *buffer = checked(xmlBufferCreate());
	char *text;

	xmlNodeDump(buffer, element->doc, element, 0, 1);
	text = checked(strdup((const char *)xmlBufferContent(buffer)));
	xmlBufferFree(buffer);
	return text;
}
