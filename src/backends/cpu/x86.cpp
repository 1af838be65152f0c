// rbx holds the array of banks, r14 the literals, and r15 the temporaries.
#include "backends/cpu/x86.h"

#define XBYAK_NO_EXCEPTION
#include <xbyak/xbyak.h>

#include <new>

using Xbyak::Address;
using Xbyak::Operand;
using Xbyak::Opmask;
using Xbyak::Reg64;
using Xbyak::Xmm;

namespace {
constexpr int BASES[] = {Operand::RSI, Operand::RDX, Operand::RCX, Operand::RDI,
                         Operand::R8,  Operand::R9,  Operand::R10, Operand::R11};
constexpr int BASE_COUNT = NX_COUNT(BASES), OPMASKS = 7, PAGE = 4096;

// Which bank or vector register each of a few other registers mirrors. The oldest gives way.
template <int COUNT> struct mirrors {
    int held[COUNT] = {}; // each 1 + what it holds, or 0
    int oldest = 0;

    int find(int what) const {
        for (int i = 0; i < COUNT; i++)
            if (held[i] == what + 1)
                return i;
        return -1;
    }
    int take(int what) {
        int taken = oldest;
        oldest = (oldest + 1) % COUNT;
        held[taken] = what + 1;
        return taken;
    }
    void forget(int what) {
        if (int i = find(what); i >= 0)
            held[i] = 0;
    }
};
} // namespace

struct nx_x86 : Xbyak::CodeGenerator {
    int lanes;
    bool has_opmasks;
    mirrors<BASE_COUNT> bases;
    mirrors<OPMASKS> opmasks;

    nx_x86(void *code, size_t size, nx_x86_frame frame)
        : CodeGenerator(size, code), lanes(frame.lanes), has_opmasks(frame.has_opmasks) {}

    Xmm vector(int index) const {
        return Xmm(lanes == 16 ? Operand::ZMM : lanes == 8 ? Operand::YMM : Operand::XMM, index);
    }

    Xmm written(int index) {
        opmasks.forget(index);
        return vector(index);
    }

    Reg64 base(int bank) {
        if (bank < 0)
            return bank == NX_X86_STACK ? r15 : r14;
        if (int known = bases.find(bank); known >= 0)
            return Reg64(BASES[known]);
        Reg64 taken(BASES[bases.take(bank)]);
        mov(taken, ptr[rbx + bank * sizeof(void *)]);
        return taken;
    }

    bool broadcasts(nx_x86_place place) const { return place.bank == NX_X86_LITERALS && lanes == 16; }
    Xbyak::RegExp at(nx_x86_place place) {
        return base(place.bank) + place.index * sizeof(float) * (broadcasts(place) ? 1 : lanes);
    }

    // Calls `encode` with the place as an operand.
    template <typename F> void with(nx_x86_place place, F encode) {
        if (place.bank == NX_X86_REGISTER)
            encode(vector(static_cast<int>(place.index)));
        else
            encode(broadcasts(place) ? ptr_b[at(place)] : ptr[at(place)]);
    }

    Opmask opmask(int mask) {
        if (int known = opmasks.find(mask); known >= 0)
            return Opmask(1 + known);
        Opmask taken(1 + opmasks.take(mask));
        vpmovd2m(taken, vector(mask));
        return taken;
    }

    void forget_mirrors() {
        bases = {};
        opmasks = {};
    }

    template <typename Result> void compare_into(nx_op op, const Result &to, const Xmm &a, const Operand &b) {
        enum { EQUAL_QUIET = 0x00, LESS_QUIET = 0x11, AT_MOST_QUIET = 0x12 };
        if (op == NX_OP_INT_EQUAL)
            vpcmpeqd(to, a, b);
        else if (op == NX_OP_INT_LESS) // whose operands come swapped
            vpcmpgtd(to, a, b);
        else
            vcmpps(to, a, b, op == NX_OP_LESS ? LESS_QUIET : op == NX_OP_EQUAL ? EQUAL_QUIET : AT_MOST_QUIET);
    }

    void compare(nx_op op, const Xmm &to, const Xmm &a, const Operand &b) {
        if (!has_opmasks)
            return compare_into(op, to, a, b);
        Opmask result(1 + opmasks.take(to.getIdx()));
        compare_into(op, result, a, b);
        vpmovm2d(to, result);
    }

    void apply(nx_op op, const Xmm &to, const Xmm &a, const Operand &b) {
        bool one = lanes == 1;
        // clang-format off
        switch (op) {
        case NX_OP_ADD: return one ? vaddss(to, a, b) : vaddps(to, a, b);
        case NX_OP_SUB: return one ? vsubss(to, a, b) : vsubps(to, a, b);
        case NX_OP_MUL: return one ? vmulss(to, a, b) : vmulps(to, a, b);
        case NX_OP_DIV: return one ? vdivss(to, a, b) : vdivps(to, a, b);
        case NX_OP_MIN: return one ? vminss(to, a, b) : vminps(to, a, b);
        case NX_OP_MAX: return one ? vmaxss(to, a, b) : vmaxps(to, a, b);
        case NX_OP_SQRT: return one ? vsqrtss(to, a, a) : vsqrtps(to, a);
        case NX_OP_AND: case NX_OP_INT_AND: return vandps(to, a, b);
        case NX_OP_OR: case NX_OP_INT_OR: return vorps(to, a, b);
        case NX_OP_INT_XOR: return vxorps(to, a, b);
        case NX_OP_INT_ADD: return vpaddd(to, a, b);
        case NX_OP_INT_SUB: return vpsubd(to, a, b);
        case NX_OP_INT_MUL: return vpmulld(to, a, b);
        case NX_OP_TO_REAL: return vcvtdq2ps(to, a);
        case NX_OP_TRUNCATE: return vcvttps2dq(to, a);
        default: return compare(op, to, a, b);
        }
        // clang-format on
    }
};

nx_x86 *nx_x86_open(void *code, size_t size, nx_x86_frame frame) {
    Xbyak::ClearError();
    nx_x86 *self;
    try { // Xbyak's containers allocate too, and with no labels, only here
        self = new nx_x86(code, size, frame);
    } catch (const std::bad_alloc &) {
        return nullptr;
    }
    self->push(self->rbp);
    self->mov(self->rbp, self->rsp);
    self->push(self->rbx);
    self->push(self->r14);
    self->push(self->r15);
    self->mov(self->rbx, self->rdi);
    self->mov(self->r14, reinterpret_cast<uintptr_t>(frame.literals));
    self->mov(self->r15, self->rsi);
    self->test(self->rsi, self->rsi);
    self->jnz(self->getCurr() + PAGE);
    size_t start = self->getSize();
    size_t bytes = frame.stack_cells * frame.lanes * sizeof(float);
    for (size_t depth = PAGE; depth <= bytes; depth += PAGE) // so that no frame leaps over the stack's guard page
        self->test(self->ptr[self->rsp - depth], self->eax);
    self->sub(self->rsp, static_cast<uint32_t>(bytes));
    self->and_(self->rsp, -64);
    self->mov(self->r15, self->rsp);
    nx_x86_end_region(self, start);
    self->and_(self->rsp, -16);
    return self;
}

bool nx_x86_close(nx_x86 *self) {
    if (self->lanes > 1)
        self->vzeroupper();
    self->mov(self->rbx, self->ptr[self->rbp - 8]);
    self->mov(self->r14, self->ptr[self->rbp - 16]);
    self->mov(self->r15, self->ptr[self->rbp - 24]);
    self->leave();
    self->ret();
    delete self;
    return Xbyak::GetError() == Xbyak::ERR_NONE;
}

void nx_x86_load(nx_x86 *self, int to, nx_x86_place from) {
    Xmm result = self->written(to);
    if (self->broadcasts(from))
        self->vbroadcastss(result, self->ptr[self->at(from)]);
    else if (self->lanes == 1 && from.bank != NX_X86_REGISTER)
        self->vmovss(result, self->ptr[self->at(from)]);
    else
        self->with(from, [&](const Operand &source) { self->vmovups(result, source); });
}

void nx_x86_store(nx_x86 *self, nx_x86_place to, int from) {
    if (self->lanes == 1)
        self->vmovss(self->ptr[self->at(to)], self->vector(from));
    else
        self->vmovups(self->ptr[self->at(to)], self->vector(from));
}

bool nx_x86_reads_memory(int lanes, nx_op op) {
    return lanes > 1 || op == NX_OP_ADD || op == NX_OP_SUB || op == NX_OP_MUL || op == NX_OP_DIV || op == NX_OP_MIN ||
           op == NX_OP_MAX || op == NX_OP_FMA;
}

void nx_x86_apply(nx_x86 *self, nx_op op, int to, int a, nx_x86_place b) {
    Xmm result = self->written(to), first = self->vector(a);
    if (op == NX_OP_SHIFT_LEFT)
        self->vpslld(result, first, static_cast<uint8_t>(b.index));
    else if (op == NX_OP_SHIFT_RIGHT)
        self->vpsrld(result, first, static_cast<uint8_t>(b.index));
    else
        self->with(b, [&](const Operand &second) { self->apply(op, result, first, second); });
}

void nx_x86_fma(nx_x86 *self, bool adds_to, uint32_t negates, int to, int a, nx_x86_place b) {
    using form = void (Xbyak::CodeGenerator::*)(const Xmm &, const Xmm &, const Operand &);
#define SIGNS(end)                                                                                                     \
    {                                                                                                                  \
        &nx_x86::vfmadd##end, &nx_x86::vfnmadd##end, &nx_x86::vfmsub##end, &nx_x86::vfnmsub##end                       \
    }
    static constexpr form FORMS[2][2][4] = {{SIGNS(213ps), SIGNS(231ps)}, {SIGNS(213ss), SIGNS(231ss)}};
    form encode = FORMS[self->lanes == 1][adds_to][negates];
    self->with(b, [&](const Operand &last) { (self->*encode)(self->written(to), self->vector(a), last); });
}

void nx_x86_select(nx_x86 *self, int to, int mask, nx_x86_place yes, int no) {
    self->with(yes, [&](const Operand &chosen) {
        if (self->has_opmasks)
            self->vblendmps(self->vector(to) | self->opmask(mask), self->vector(no), chosen);
        else
            self->vblendvps(self->vector(to), self->vector(no), chosen, self->vector(mask));
    });
    self->opmasks.forget(to);
}

size_t nx_x86_begin_region(nx_x86 *self, int mask) {
    if (self->has_opmasks)
        self->kmovw(self->eax, self->opmask(mask));
    else
        self->vmovmskps(self->eax, self->vector(mask));
    self->test(self->eax, (1 << self->lanes) - 1);
    self->jz(self->getCurr() + PAGE); // far enough to take four bytes, which the region's end fills in
    return self->getSize();
}

void nx_x86_end_region(nx_x86 *self, size_t start) {
    if (Xbyak::GetError() == Xbyak::ERR_NONE)
        self->rewrite(start - 4, self->getSize() - start, 4);
    self->forget_mirrors();
}

void nx_x86_call(nx_x86 *self, uintptr_t function, const void *argument, nx_x86_place wanted) {
    self->lea(self->rsi, self->ptr[self->at(wanted)]);
    self->mov(self->rdi, reinterpret_cast<uintptr_t>(argument));
    self->mov(self->rdx, self->r15);
    self->mov(self->ecx, self->lanes);
    self->mov(self->rax, function);
    self->vzeroupper();
    self->call(self->rax);
    self->forget_mirrors();
}
