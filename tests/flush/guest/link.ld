/* SPDX-License-Identifier: GPL-2.0-only */
ENTRY(pvh_start)

PHDRS {
	all PT_LOAD;
	note PT_NOTE;
}

SECTIONS {
	. = 0x100000;
	.text : { *(.text*) *(.rodata*) } :all
	.note.pvh : { *(.note.pvh) } :all :note
	.data : { *(.data*) *(.bss*) } :all
	/DISCARD/ : { *(.note.*) *(.eh_frame) *(.comment) }
}
