// SPDX-License-Identifier: GPL-2.0-only
#include <libxml/parser.h>
#include <stdlib.h>
#include <unistd.h>

#include "shared/lib/virtiofsd.h"
#include "shared/lib/xml.h"
#include "tools/libvirt/spec.h"

static xmlNode *add_port(xmlNode *devices, const char *kind, const struct domain_spec *spec,
			 const char *socket)
{
	xmlNode *port = xml_add(devices, kind, "type", "unix");
	char *path = format_text("%s/%s", spec->directory, socket);

	xml_add(port, "source", "mode", "connect", "path", path);
	free(path);
	return port;
}

static void add_ports(xmlNode *devices, const struct domain_spec *spec)
{
	xml_add(add_port(devices, "serial", spec, CONSOLE_SOCKET), "target", "port", "0");
	if (spec->vm.channel == CHANNEL_SERIAL)
		xml_add(add_port(devices, "serial", spec, CHANNEL_SOCKET), "target", "port", "1");
	else if (spec->vm.channel == CHANNEL_VIRTIO)
		xml_add(add_port(devices, "channel", spec, CHANNEL_SOCKET), "target", "type",
			"virtio", "name", "pvflush");
}

static void add_share(xmlNode *devices, const struct domain_spec *spec, const char *tag)
{
	xmlNode *share = xml_add(devices, "filesystem", "type", "mount");
	char *socket = format_text("%s/%s", spec->directory, tag);

	xml_add(share, "driver", "type", "virtiofs");
	xml_add(share, "source", "socket", socket);
	xml_add(share, "target", "dir", tag);
	xml_place_on_root_bus(share);
	free(socket);
}

/*
 * The system's daemon would run QEMU under an account that cannot enter the user's directories,
 * and hand the kernel and the disks over to that account.
 */
static void run_as_caller(xmlNode *domain)
{
	xmlNode *label =
		xml_add(domain, "seclabel", "type", "static", "model", "dac", "relabel", "no");
	char *ids = format_text("+%u:+%u", geteuid(), getegid());

	xml_add_text(xml_add(label, "label"), ids);
	free(ids);
}

char *definition_complete(const struct domain_spec *spec, bool is_system_daemon,
			  struct error *error)
{
	xmlDoc *document = xmlReadDoc(BAD_CAST spec->xml, NULL, "UTF-8",
				      XML_PARSE_NONET | XML_PARSE_NOERROR | XML_PARSE_NOBLANKS);
	xmlNode *domain = xmlDocGetRootElement(document);
	xmlNode *devices = xmlFirstElementChild(domain);
	char *text = NULL;

	while (devices && !xmlStrEqual(devices->name, BAD_CAST "devices"))
		devices = xmlNextElementSibling(devices);

	if (devices) {
		xml_add_text(xml_add(domain, "name"), spec->name);
		add_ports(devices, spec);
		for (size_t i = 0; i < spec->vm.share_count; i++)
			add_share(devices, spec, virtiofsd_tag(i).text);
		if (is_system_daemon)
			run_as_caller(domain);
		text = xml_to_text(domain);
	} else {
		error_set(error, "libvirt needs well-formed XML with <devices>");
	}
	xmlFreeDoc(document);
	return text;
}
