# SPDX-License-Identifier: GPL-2.0-only
# Makes kernel_table.h from kernels.table and faulty.table.

!/^[0-9]/ { next }

FILENAME ~ /kernels\.table$/ {
	names = names (names ? ", " : "") $1
	if ($4 == "default")
		print "#define KERNEL_DEFAULT \"" $1 "\""
	if ($4 == "lab")
		print "#define KERNEL_OF_LAB \"" $1 "-amd64\""
}

FILENAME ~ /faulty\.table$/ {
	sub(/\./, ", ", $1)
	fault = $4
	for (i = 5; i <= NF; i++)
		fault = fault " " $i
	faults = faults " \\\n\t{ " $1 ", " $2 ", " $3 ", \"" fault "\" },"
}

END {
	print "#define KERNEL_NAMES \"" names "\""
	gsub(/, /, "|", names)
	print "#define KERNEL_PATTERN \"@(" names ")\""
	print "#define KERNEL_FAULTS" faults
}
