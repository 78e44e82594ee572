# SPDX-License-Identifier: GPL-2.0-only
# Compares kernels with reviewed.list, which is the first input. The second is what
# pvflush-fingerprint prints for each kernel, followed by "end". The variable "output" is "changes"
# or "entries".
#
# digest[FINGERPRINT, FUNCTION] is empty where the kernel lacks the function.

function note_function(name) {
	if (!(name in is_noted))
		functions[++function_count] = name
	is_noted[name]
}

function differs(a, b, name) {
	return digest[a, name] "" != digest[b, name] ""
}

function distance(a, b,    i, count) {
	for (i = 1; i <= function_count; i++)
		count += differs(a, b, functions[i])
	return count
}

# Of equally near ones, the latest. "none", which has no functions, if no other is nearer.
function nearest(fingerprint,    i, best) {
	best = "none"
	for (i = 1; i <= known_count; i++)
		if (distance(fingerprint, known[i]) <= distance(fingerprint, best))
			best = known[i]
	return best
}

function print_changes(fingerprint, base,    i, name) {
	if (base == fingerprint "") {
		print release " has the reviewed fingerprint " fingerprint "."
		return
	}
	print release " has the new fingerprint " fingerprint "."
	if (base != "none")
		print "The nearest reviewed one is " base ", of " last_build[base] "."
	for (i = 1; i <= function_count; i++) {
		name = functions[i]
		if (!differs(fingerprint, base, name))
			continue
		if (digest[base, name] == "")
			print "  new      " name
		else if (digest[fingerprint, name] == "")
			print "  absent   " name
		else
			print "  changed  " name
	}
}

function print_entry(fingerprint, base,    i, name) {
	if (base != fingerprint "") {
		known[++known_count] = fingerprint
		print "\nfingerprint " fingerprint " from " base
	}
	for (i = 1; i <= function_count; i++) {
		name = functions[i]
		if (differs(fingerprint, base, name))
			print "\t" name " " (digest[fingerprint, name] == "" ? "absent" : digest[fingerprint, name])
	}
	print "build " release " " fingerprint
}

FILENAME == ARGV[1] {
	if ($1 == "fingerprint") {
		known[++known_count] = current = $2
		for (i = 1; i <= function_count; i++)
			digest[current, functions[i]] = digest[$4, functions[i]]
	} else if ($1 == "build") {
		last_build[$3] = $2
	} else if (/^\t/) {
		note_function($1)
		digest[current, $1] = $2 == "absent" ? "" : $2
	}
	next
}

$1 == "banner" { release = $4 }
$1 == "fingerprint" { current = $2 }
$1 == "function" {
	note_function($2)
	digest[current, $2] = $3
}
$1 == "end" {
	if (release == "")
		release = "unnamed"
	if (output == "changes")
		print_changes(current, nearest(current))
	else
		print_entry(current, nearest(current))
	release = ""
}
