#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-only
"""usage: symbol_versions.py VMLINUX

Prints the Module.symvers of a kernel's image, from the image's tables of exported symbols.
"""

import struct
import sys

from elftools.elf.elffile import ELFFile

# An entry has three offsets, each from its own address: to the symbol, its name and its namespace.
ENTRY = struct.Struct("<iii")


def print_table(image: ELFFile, suffix: str) -> None:
    table = image.get_section_by_name("__ksymtab" + suffix)
    if table is None:
        return
    # Without CONFIG_MODVERSIONS there are no checksums.
    versions = image.get_section_by_name("__kcrctab" + suffix)
    checksums = struct.iter_unpack("<I", versions.data() if versions else bytes(table["sh_size"]))
    strings = image.get_section_by_name("__ksymtab_strings")
    text = strings.data()

    def string_at(address: int) -> str:
        start = address - strings["sh_addr"]
        return text[start : text.index(0, start)].decode()

    address = table["sh_addr"]
    for (_, name, namespace), (checksum,) in zip(ENTRY.iter_unpack(table.data()), checksums):
        print(
            f"{checksum:#010x}",
            string_at(address + 4 + name),
            "vmlinux",
            "EXPORT_SYMBOL" + suffix.upper(),
            string_at(address + 8 + namespace),
            sep="\t",
        )
        address += ENTRY.size


def main() -> None:
    with open(sys.argv[1], "rb") as file:
        image = ELFFile(file)
        print_table(image, "")
        print_table(image, "_gpl")


main()
