<!-- SPDX-License-Identifier: GPL-2.0-only -->
<!-- For pvflush-libvirt. It needs no KVM, and its firmware finds nothing to boot. -->
<domain type='qemu'>
  <memory unit='MiB'>32</memory>
  <os>
    <type arch='x86_64' machine='q35'>hvm</type>
    <bios useserial='yes'/>
  </os>
  <devices>
    <controller type='usb' model='none'/>
    <memballoon model='none'/>
  </devices>
</domain>
