// SPDX-License-Identifier: GPL-2.0-only
#include "tools/fingerprint/instruction.h"

#include <Zydis/Zydis.h>
#include <string.h>

#define OPCODE_JMP_NEAR	 0xe9
#define OPCODE_JMP_SHORT 0xeb
/* A conditional jump has its condition in the opcode's low bits. The near form follows a 0x0f. */
#define OPCODE_JCC_NEAR	 0x80
#define OPCODE_JCC_SHORT 0x70
#define CONDITION_BITS	 0x0f

static void add_field(struct instruction *instruction, uint8_t offset, uint8_t bits, uint64_t value,
		      bool is_address)
{
	instruction->fields[instruction->field_count++] =
		(struct field){ offset, bits / 8, value, is_address };
}

/* @next is the address of the following instruction, from which relative fields count. */
static void find_fields(struct instruction *instruction, const ZydisDecodedInstruction *decoded,
			uint64_t next)
{
	const ZydisDecodedInstructionRaw *raw = &decoded->raw;
	bool from_rip = (decoded->attributes & ZYDIS_ATTRIB_HAS_MODRM) && raw->modrm.mod == 0 &&
			raw->modrm.rm == 5;
	bool per_cpu = decoded->attributes & ZYDIS_ATTRIB_HAS_SEGMENT_GS;

	if (raw->disp.size >= 32)
		add_field(instruction, raw->disp.offset, raw->disp.size,
			  (from_rip ? next : 0) + raw->disp.value, from_rip || per_cpu);

	if (raw->imm[0].is_relative)
		add_field(instruction, raw->imm[0].offset, raw->imm[0].size,
			  next + raw->imm[0].value.u, true);
	else if (raw->imm[0].size >= 32 && decoded->operand_width == 64)
		add_field(instruction, raw->imm[0].offset, raw->imm[0].size, raw->imm[0].value.u,
			  false);
}

static void shorten_jump(struct instruction *instruction, const ZydisDecodedInstruction *decoded)
{
	const uint8_t *bytes = instruction->bytes;

	if (bytes[0] == OPCODE_JMP_NEAR)
		instruction->bytes[0] = OPCODE_JMP_SHORT;
	else if (bytes[0] == 0x0f && (bytes[1] & ~CONDITION_BITS) == OPCODE_JCC_NEAR)
		instruction->bytes[0] = OPCODE_JCC_SHORT | (decoded->opcode & CONDITION_BITS);
	else
		return;
	instruction->byte_count = 2;
	instruction->fields[0].offset = 1;
	instruction->fields[0].size = 1;
}

void instruction_decode(struct instruction *instruction, uint64_t address, const uint8_t *bytes,
			size_t available)
{
	ZydisDecodedInstruction decoded;
	ZydisDecoder decoder;

	*instruction = (struct instruction){ .length = 1, .bytes = { *bytes }, .byte_count = 1 };
	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	if (ZYAN_FAILED(ZydisDecoderDecodeInstruction(&decoder, NULL, bytes, available, &decoded)))
		return;

	instruction->length = instruction->byte_count = decoded.length;
	memcpy(instruction->bytes, bytes, decoded.length);
	instruction->is_padding =
		decoded.mnemonic == ZYDIS_MNEMONIC_NOP || decoded.mnemonic == ZYDIS_MNEMONIC_INT3;
	find_fields(instruction, &decoded, address + decoded.length);
	shorten_jump(instruction, &decoded);
}

void instruction_print(const struct instruction *instruction, bool as_assembly, FILE *out)
{
	size_t count = instruction->byte_count;
	ZydisDisassembledInstruction assembly;

	/* The instruction is placed to end at address 0, so that a cleared relative field shows as 0. */
	if (as_assembly &&
	    ZYAN_SUCCESS(ZydisDisassembleATT(ZYDIS_MACHINE_MODE_LONG_64, -count, instruction->bytes,
					     count, &assembly))) {
		fputs(assembly.text, out);
		return;
	}
	for (size_t i = 0; i < count; i++)
		fprintf(out, "%02x", instruction->bytes[i]);
}
