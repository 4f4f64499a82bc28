# shellcheck shell=bash disable=SC2034 # ../vm reads the constants
# The arm64 machine. Debian's QEMU implements the PMUv3 events INST_RETIRED and CPU_CYCLES.

readonly ARCH=arm64 TRIPLET=aarch64-linux-gnu STEPS=(build_guest)
readonly OBJCOPY=$TRIPLET-objcopy
# The guest's tree is also the sysroot of the cross build.
readonly GUEST_PACKAGES=(
	libc6-dev libsystemd-dev libpfm4-dev libjson-c-dev libevent-dev libsqlite3-dev zlib1g-dev
	libzstd-dev libncurses-dev libcap-dev libcmocka-dev libdw-dev libiberty-dev
)
readonly MODULES=(virtio_ring virtio virtio_mmio virtio_blk virtio_console)

build_guest() {
	local state=$CACHE/download link

	new_apt_state "$state" deb
	build_sysroot "$state"
	# The cross linker would follow absolute links out of the sysroot.
	find "$SYSROOT/usr/lib" -type l -lname '/*' -print0 |
		while IFS= read -rd '' link; do
			ln -sfnr "$SYSROOT$(readlink "$link")" "$link"
		done
	build_boot_files "$state" linux-image-cloud-arm64 "$CACHE/boot"
	make_image "$SYSROOT" "$CACHE/root.img"
}

recipe() {
	guest_recipe
}

cross_settings() {
	printf 'export %s=%q\n' \
		CC "$TRIPLET-gcc --sysroot=$SYSROOT" \
		PKG_CONFIG pkg-config \
		PKG_CONFIG_PATH '' \
		PKG_CONFIG_SYSROOT_DIR "$SYSROOT" \
		PKG_CONFIG_LIBDIR "$SYSROOT/usr/lib/$TRIPLET/pkgconfig:$SYSROOT/usr/share/pkgconfig" \
		PMU_VM_CONFIGURE_FLAGS "--build=$(uname -m)-linux-gnu --host=$TRIPLET"
}

# usage: machine_options ARRAY MODEL KERNEL CPUS KERNEL-OPTIONS
machine_options() {
	local -n options=$1

	check_choice --kernel "${3:-6.1}" 6.1
	# virtio-mmio devices are numbered from the last one given to the first.
	options=(
		qemu-system-aarch64 -machine 'virt,gic-version=3' -cpu "$2" -smp "${4:-1}"
		-kernel "$CACHE/boot/vmlinuz" -initrd "$CACHE/boot/initrd"
		-append "console=ttyAMA0 nokaslr $5"
		-device 'virtio-blk-device,drive=result'
		-device 'virtio-blk-device,drive=job'
		-device 'virtio-blk-device,drive=root'
		-device 'virtio-serial-device,max_ports=3'
	)
}
