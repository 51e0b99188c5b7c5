package sandbox

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"
)

// localListener is an address inside the sandbox that stands for a target outside.
type localListener struct {
	address netip.AddrPort
	target  target
}

// localListeners leaves out names other than localhost, as nothing inside can resolve them.
func localListeners(grants []string) ([]localListener, error) {
	var locals []localListener
	for _, grant := range grants {
		host, port, _ := net.SplitHostPort(grant)
		t, err := parseTarget(host, port)
		if err != nil {
			return nil, fmt.Errorf("local address %q: %w", grant, err)
		}
		address, err := netip.ParseAddr(t.host)
		if t.host == "localhost" {
			address, err = netip.AddrFrom4([4]byte{127, 0, 0, 1}), nil
		}
		local := localListener{netip.AddrPortFrom(address, t.port), t}
		if err == nil && !slices.ContainsFunc(locals, func(other localListener) bool { return other.address == local.address }) {
			locals = append(locals, local)
		}
	}
	return locals, nil
}

// needingPrivilege returns the addresses that an ordinary process could not listen on in an empty network.
func needingPrivilege(locals []localListener) []string {
	var addresses []string
	for _, local := range locals {
		if !local.address.Addr().IsLoopback() || local.address.Port() < 1024 {
			addresses = append(addresses, local.address.Addr().String())
		}
	}
	slices.Sort(addresses)
	return slices.Compact(addresses)
}

// setUpNetwork gives the loopback interface of a new network these addresses, opens its low ports, and becomes next.
func setUpNetwork(addresses, next []string) error {
	if interfaces, err := net.Interfaces(); err != nil || slices.ContainsFunc(interfaces, func(i net.Interface) bool {
		return i.Flags&net.FlagUp != 0 && i.Flags&net.FlagLoopback == 0
	}) {
		return errors.Join(errors.New("this step is only for a sandbox's own, empty network"), err)
	}
	for _, typed := range addresses {
		address, err := netip.ParseAddr(typed)
		if err == nil && !address.IsLoopback() {
			err = addAddress(address)
		}
		if err != nil {
			return fmt.Errorf("making %s work in the sandbox: %w", typed, err)
		}
	}
	if err := os.WriteFile("/proc/sys/net/ipv4/ip_unprivileged_port_start", []byte("0"), 0); err != nil {
		return err
	}
	// Go has caught the signals that bubblewrap is to ignore.
	signal.Ignore(stopSignals()...)
	return syscall.Exec(next[0], next, nil)
}

// addAddress is `ip address add ADDRESS dev lo`.
func addAddress(address netip.Addr) error {
	const loopbackIndex = 1
	family, raw := unix.AF_INET6, address.AsSlice()
	if address.Is4() {
		family = unix.AF_INET
	}
	request, err := binary.Append(nil, binary.NativeEndian, struct {
		unix.NlMsghdr
		unix.IfAddrmsg
		unix.RtAttr
	}{
		unix.NlMsghdr{Len: uint32(unix.SizeofNlMsghdr + unix.SizeofIfAddrmsg + unix.SizeofRtAttr + len(raw)),
			Type: unix.RTM_NEWADDR, Flags: unix.NLM_F_REQUEST | unix.NLM_F_CREATE | unix.NLM_F_ACK},
		unix.IfAddrmsg{Family: uint8(family), Prefixlen: uint8(address.BitLen()), Flags: unix.IFA_F_NODAD, Index: loopbackIndex},
		unix.RtAttr{Len: uint16(unix.SizeofRtAttr + len(raw)), Type: unix.IFA_LOCAL},
	})
	if err != nil {
		return err
	}
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_RAW|unix.SOCK_CLOEXEC, unix.NETLINK_ROUTE)
	if err != nil {
		return err
	}
	kernel := os.NewFile(uintptr(fd), "netlink")
	defer kernel.Close()
	if _, err := kernel.Write(append(request, raw...)); err != nil {
		return err
	}
	answer := make([]byte, os.Getpagesize())
	if _, err := kernel.Read(answer); err != nil {
		return err
	}
	if code := int32(binary.NativeEndian.Uint32(answer[unix.SizeofNlMsghdr:])); code != 0 {
		return syscall.Errno(-code)
	}
	return nil
}
