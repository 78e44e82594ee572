// SPDX-License-Identifier: GPL-2.0-only
/* While this is loaded, one page of the vmemmap is writable, for the audit to find. */
#include <linux/mm.h>
#include <linux/module.h>

static unsigned long pfn;
module_param(pfn, ulong, 0444);
MODULE_PARM_DESC(pfn, "A page whose struct page is to become writable");

static pte_t *entry;

static int __init unprotect_init(void)
{
	unsigned int level;

	entry = lookup_address((unsigned long)pfn_to_page(pfn), &level);
	if (!entry || pte_write(*entry))
		return -EINVAL;
	set_pte(entry, pte_set_flags(*entry, _PAGE_RW));
	return 0;
}
module_init(unprotect_init);

static void __exit unprotect_exit(void)
{
	set_pte(entry, pte_clear_flags(*entry, _PAGE_RW));
}
module_exit(unprotect_exit);

MODULE_DESCRIPTION("Makes a read-only page of the vmemmap writable");
MODULE_LICENSE("GPL");
