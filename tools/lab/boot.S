/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The boot sector of Bochs's disk. It reads an ELF kernel and an initrd into place, and enters the
 * kernel at its PVH entry point. Other boot loaders take only a bzImage, which Bochs would be slow
 * to unpack.
 *
 * tools/lab/bochs lays out the disk. Sector 0 is this code. Sectors 1 to 7 hold the initrd's size
 * and the kernel's command line, and are read into memory right after this code. The initrd starts
 * at INITRD_SECTOR, and the kernel at KERNEL_SECTOR.
 */
#define SECTOR		512
#define INITRD_SECTOR	8
#define INITRD_SIZE	(_start + SECTOR)
#define COMMAND_LINE	(INITRD_SIZE + 4)
#define KERNEL_SECTOR	0x800000

#define MEMORY_MAP	0x9000
#define ELF_HEADER	0xa000
#define MAP_ENTRY_SIZE	24

#define ATA_DATA	0x1f0
#define ATA_COUNT	0x1f2
#define ATA_STATUS	0x1f7
#define ATA_READ	0x20
#define ATA_LBA		0xe0000000
#define ATA_HAS_DATA	0x08

#define PT_LOAD		1
#define PT_NOTE		4
#define XEN_NOTE_ENTRY	18

	.code16
	.globl _start
_start:
	cli
	xor	%ebx, %ebx
	mov	%bx, %ds
	mov	%bx, %es
	/* Ask the BIOS for the memory map, an entry at a time. */
	mov	$MEMORY_MAP, %di
1:	mov	$0xe820, %eax
	mov	$20, %ecx
	mov	$0x534d4150, %edx
	int	$0x15
	add	$MAP_ENTRY_SIZE, %di
	incw	map_count
	test	%ebx, %ebx
	jnz	1b

	/* Enter protected mode, with flat segments. */
	cli
	lgdt	gdt
	mov	$1, %ax
	lmsw	%ax
	ljmp	$8, $1f

	.code32
1:	mov	$16, %eax
	mov	%eax, %ds
	mov	%eax, %es
	mov	%eax, %ss
	mov	$_start, %esp

	/* Read the initrd's size and the command line, and then the kernel's ELF headers. */
	mov	$1, %eax
	mov	$(INITRD_SECTOR - 1) * SECTOR, %ecx
	mov	$INITRD_SIZE, %edi
	call	read
	mov	$KERNEL_SECTOR, %eax
	mov	$4096, %ecx
	mov	$ELF_HEADER, %edi
	call	read

	/*
	 * Load each segment. Linux lists them by rising address, and then the notes. The notes lie
	 * within a segment, and so are in memory by then.
	 */
	mov	ELF_HEADER + 32, %ebp /* e_phoff */
	add	$ELF_HEADER, %ebp
segment:
	mov	24(%ebp), %edi /* p_paddr */
	mov	32(%ebp), %ecx /* p_filesz */
	cmpl	$PT_NOTE, (%ebp)
	je	note
	cmpl	$PT_LOAD, (%ebp)
	jne	1f
	/* The initrd goes at the first 2 MiB boundary after the last segment. */
	mov	40(%ebp), %eax /* p_memsz */
	lea	0x1fffff(%edi, %eax), %eax
	and	$~0x1fffff, %eax
	mov	%eax, initrd
	mov	8(%ebp), %eax /* p_offset */
	shr	$9, %eax
	add	$KERNEL_SECTOR, %eax
	call	read
1:	add	$56, %ebp
	decw	ELF_HEADER + 56 /* e_phnum */
	jnz	segment
fail:	ud2

	/*
	 * Search for Xen's note of the entry point. A note is two sizes, a type, a name and a
	 * value, each at a multiple of four bytes.
	 */
note:	add	$4, %edi
	sub	$4, %ecx
	jbe	fail
	cmpl	$XEN_NOTE_ENTRY, (%edi)
	jne	note
	cmpl	$0x6e6558, 4(%edi) /* "Xen" */
	jne	note
	push	8(%edi)

	/* Read the initrd, and return to the entry point that was just pushed. */
	mov	$INITRD_SECTOR, %eax
	mov	INITRD_SIZE, %ecx
	mov	%ecx, initrd + 8
	mov	initrd, %edi
	call	read
	mov	$start_info, %ebx
	ret

/* Reads ECX bytes, rounded up to whole sectors, from sector EAX on, to the address EDI. */
read:	lea	SECTOR - 1(%ecx), %ebx
	shr	$9, %ebx
	lea	ATA_LBA(%eax), %esi
	jz	4f
	/*
	 * A command reads up to 256 sectors, which is written as 0. The first one reads the odd
	 * rest.
	 */
1:	mov	$ATA_COUNT, %dx
	mov	%bl, %al
	out	%al, %dx
	mov	%esi, %eax
	.rept	4
	inc	%edx
	out	%al, %dx
	shr	$8, %eax
	.endr
	inc	%edx
	mov	$ATA_READ, %al
	out	%al, %dx
2:	mov	$ATA_STATUS, %dx
3:	in	%dx, %al
	test	$ATA_HAS_DATA, %al
	jz	3b
	mov	$ATA_DATA, %dx
	mov	$SECTOR / 2, %ecx
	rep insw
	inc	%esi
	dec	%ebx
	jz	4f
	test	%bl, %bl
	jnz	2b
	jmp	1b
4:	ret

/* The null descriptor holds the table's own size and address. */
gdt:	.word	23
	.long	gdt
	.word	0
	.quad	0x00cf9b000000ffff, 0x00cf93000000ffff

/* PVH's struct hvm_start_info, and then its list of modules, of which the initrd is the only one. */
start_info:
	.long	0x336ec578, 1, 0, 1 /* magic, version, flags, modules */
	.long	initrd, 0, COMMAND_LINE, 0, 0, 0, MEMORY_MAP, 0
map_count:
	.long	0, 0
initrd:	.quad	0, 0, 0, 0

	.org	SECTOR - 2
	.word	0xaa55

	.section .note.GNU-stack, "", @progbits
