package fence

import (
	"debug/elf"
	"encoding/binary"
	"fmt"
	"io"
	"slices"
)

// Loader is a static Linux program that puts up a Fence in its network namespace. It needs CAP_NET_ADMIN.
//
// An image need have neither nft nor ip, and sub's own binary may be for another system than the engine's. So the
// program is written here: a row of system calls with constant arguments, which sends each batch and prints the replies.
type Loader struct {
	Program []byte
	replies int
}

// Where the program finds its own file, and room for the replies.
const (
	fileAddress    = 0x20_0000
	repliesAddress = 0x1000_0000
)

// Loader returns the one for a machine, as uname -m names it.
func (f Fence) Loader(machine string) (Loader, error) {
	cpu, known := architectures[machine]
	if !known {
		return Loader{}, fmt.Errorf("the fence is only for x86_64 and aarch64, and the image is for %.40q", machine)
	}
	const netlink, rawAndNonblocking, netfilter, stdout, socket = 16, 0x803, 12, 1, 3
	code := slices.Concat(cpu.call(cpu.close, socket, 0, 0), cpu.call(cpu.socket, netlink, rawAndNonblocking, netfilter))
	batches := f.batches()
	var sent, received uint32
	for _, each := range batches {
		code = append(code, cpu.call(cpu.write, socket, fileAddress+headersSize+sent, uint32(len(each)))...)
		code = append(code, cpu.call(cpu.read, socket, repliesAddress+received, replySize)...)
		sent, received = sent+uint32(len(each)), received+replySize
	}
	code = slices.Concat(code, cpu.call(cpu.write, stdout, repliesAddress, received), cpu.call(cpu.exit, 0, 0, 0))
	return Loader{executable(cpu.machine, slices.Concat(batches...), code, received), len(batches)}, nil
}

// Check reads what the program prints. Only if it returns nil does the fence stand.
func (l Loader) Check(printed io.Reader) error {
	for range l.replies {
		reply := make([]byte, replySize)
		if _, err := io.ReadFull(printed, reply); err != nil {
			return fmt.Errorf("the program that loads the rules did not run: %w", err)
		} else if err := checkReply(reply); err != nil {
			return err
		}
	}
	return nil
}

const (
	elfHeaderSize, segmentHeaderSize = 64, 56
	headersSize                      = elfHeaderSize + 2*segmentHeaderSize
)

// executable returns an ELF file of the headers, the constants and the code, in that order.
func executable(machine elf.Machine, constants, code []byte, room uint32) []byte {
	const largestPage = 0x1_0000
	start := uint64(headersSize + len(constants))
	size := start + uint64(len(code))
	headers, _ := binary.Append(nil, native, struct { // of a fixed size, so it cannot fail
		elf.Header64
		File, Replies elf.Prog64
	}{
		elf.Header64{
			Ident: [elf.EI_NIDENT]byte{0x7f, 'E', 'L', 'F', byte(elf.ELFCLASS64), byte(elf.ELFDATA2LSB), byte(elf.EV_CURRENT)},
			Type:  uint16(elf.ET_EXEC), Machine: uint16(machine), Version: uint32(elf.EV_CURRENT), Entry: fileAddress + start,
			Ehsize: elfHeaderSize, Phoff: elfHeaderSize, Phentsize: segmentHeaderSize, Phnum: 2,
		},
		elf.Prog64{Type: uint32(elf.PT_LOAD), Flags: uint32(elf.PF_R | elf.PF_X), Vaddr: fileAddress, Filesz: size, Memsz: size, Align: largestPage},
		elf.Prog64{Type: uint32(elf.PT_LOAD), Flags: uint32(elf.PF_R | elf.PF_W), Vaddr: repliesAddress, Memsz: uint64(room), Align: largestPage},
	})
	return slices.Concat(headers, constants, code)
}

// architecture is how a CPU makes a system call, and Linux's numbers for them there.
type architecture struct {
	machine                          elf.Machine
	call                             func(number, first, second, third uint32) []byte
	read, write, close, socket, exit uint32
}

var architectures = map[string]architecture{
	"x86_64":  {machine: elf.EM_X86_64, call: callOnAMD64, read: 0, write: 1, close: 3, socket: 41, exit: 60},
	"aarch64": {machine: elf.EM_AARCH64, call: callOnARM64, read: 63, write: 64, close: 57, socket: 198, exit: 93},
}

func callOnAMD64(number, first, second, third uint32) []byte {
	const eax, edx, esi, edi = 0, 2, 6, 7
	move := func(register byte, value uint32) []byte { return native.AppendUint32([]byte{0xb8 + register}, value) }
	syscall := []byte{0x0f, 0x05}
	return slices.Concat(move(eax, number), move(edi, first), move(esi, second), move(edx, third), syscall)
}

func callOnARM64(number, first, second, third uint32) []byte {
	const moveLowHalf, moveHighHalf, supervisorCall = 0x5280_0000, 0x72a0_0000, 0xd400_0001 // movz, movk and svc
	move := func(register, value uint32) []byte {
		return native.AppendUint32(native.AppendUint32(nil, moveLowHalf|value&0xffff<<5|register), moveHighHalf|value>>16<<5|register)
	}
	return slices.Concat(move(8, number), move(0, first), move(1, second), move(2, third), native.AppendUint32(nil, supervisorCall))
}
