package catalog

import "testing"

func TestDisks(t *testing.T) {
	newHome(t).check([]check{
		{"fdisk -l", ""},
		{"parted /dev/sda print", ""},
		{"sgdisk -p /dev/sda", ""},
		{"wipefs /dev/sda", ""},
		{"zfs destroy -n a", ""},
		{"zpool status", ""},
		{"btrfs subvolume list /", ""},
		{"diskutil list", ""},
		{"mount", ""},
		{"mount /dev/sdb1 /mnt", "machine-change"},
		{"umount /mnt", "machine-change"},
		{"zfs set a=b c", "machine-change"},
		{"mkfs.ext4 disk.img", "overwrite disk.img"},
		{"mkfs.ext4 -L df /dev/sdb1", "machine-destroy"},
		{"mkfs.vfat -n A $DISK", "machine-destroy"},
		{"wipefs -a /dev/sda", "machine-destroy"},
		{"sgdisk -pZ /dev/sda", "machine-destroy"},
		{"parted /dev/sda rm 1 print", "machine-destroy"},
		{"sfdisk --list-free /dev/sda; zpool import", ""},
		{"fdisk -walways /dev/sda", "machine-destroy"},
		{"sgdisk -l table /dev/sda", "machine-destroy"},
		{"lvm lvremove a/b", "machine-destroy"},
		{"lvremove a/b", "machine-destroy"},
		{"zfs rollback a@b", "machine-destroy"},
		{"btrfs subvolume delete /a", "machine-destroy"},
		{"cryptsetup luksFormat /dev/sda", "machine-destroy"},
		{"diskutil eraseDisk APFS a disk2", "machine-destroy"},
	})
}
