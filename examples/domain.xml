<!-- SPDX-License-Identifier: GPL-2.0-only -->
<domain type='kvm'>
  <name>example</name>
  <description>
    pvflush run --domain examples/domain.xml -- grep Huge /proc/meminfo
  </description>
  <memory unit='MiB'>384</memory>
  <vcpu placement='static'>3</vcpu>
  <os>
    <type arch='x86_64' machine='q35'>hvm</type>
    <!-- To boot a system of your own:
    <kernel>/srv/vm/vmlinuz</kernel>
    <initrd>/srv/vm/initrd.img</initrd>
    -->
    <cmdline>hugepages=16</cmdline>
  </os>
  <features>
    <acpi/>
    <apic/>
  </features>
  <cpu mode='host-passthrough'/>
  <devices>
    <!--
    <disk type='file' device='disk'>
      <driver name='qemu' type='raw'/>
      <source file='/srv/vm/root.img'/>
      <target dev='vda' bus='virtio'/>
    </disk>
    -->
    <serial type='pty'/>
  </devices>
</domain>
