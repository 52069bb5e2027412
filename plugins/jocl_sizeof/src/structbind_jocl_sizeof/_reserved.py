"""The names that OpenCL C keeps for itself."""

import re

_IDENTIFIER = r"[A-Za-z_][A-Za-z0-9_]*"
_NUMBER = r"(u?char | u?short | u?int | u?long | half | float | double)"
_LENGTH = r"(2 | 3 | 4 | 8 | 16)?"
_ROUNDING = r"(_rt[eznp])?"

# Keywords, type names and macros, which break a declaration wherever they stand.
_RESERVED_EVERYWHERE = rf"""
    auto | break | case | const | continue | default | do | else | enum | extern | for | goto
    | if | inline | register | restrict | return | signed | sizeof | static | struct | switch
    | typedef | union | unsigned | void | volatile | while | true | false | vec_step | pipe
    | kernel | global | local | constant | private | generic | read_only | write_only | read_write
    | ({_NUMBER} | bool) {_LENGTH}
    | size_t | ptrdiff_t | u?intptr_t | event_t | sampler_t | image[123]d\w*_t
    | _(Alignas | Alignof | Atomic | Bool | Complex | Generic | Imaginary | Noreturn | Pragma)
    | _Static_assert | _Thread_local | _LP64 | _OPENCL_\w+
    | NULL | NAN | INFINITY | MAXFLOAT | HUGE_VALF? | MAX_WORK_DIM | ATOMIC_FLAG_INIT | CHAR_BIT
    | M_(E | LOG2E | LOG10E | LN2 | LN10 | PI | PI_[24] | [12]_PI | 2_SQRTPI | SQRT2 | SQRT1_2)
        (_F | _H)?
    | (FLT | DBL | HALF)_(DIG | MANT_DIG | EPSILON | RADIX | (MAX | MIN) (_EXP | _10_EXP)?)
    | (S?CHAR | SHRT | INT | LONG)_(MAX | MIN) | U(CHAR | SHRT | INT | LONG)_MAX
    | FP_ILOGB(0 | NAN) | FP_FAST_FMA(F | _HALF)?
    | CLK_\w+ | CL_(VERSION_\d_\d | COMPLETE | RUNNING | SUBMITTED | QUEUED)
    | cl(es)?_(khr | ext | amd | arm | clang | img | intel | nv | qcom)_\w+
    | __\w*                     # C leaves these to the compiler.
    | _padding\d*               # opencl_source writes these.
"""

# Built-in functions, types and constants. A member may share such a name, and a typedef may not.
_BUILT_IN = rf"""
    a?(cos | sin | tan) (h | pi)? | atan2(pi)? | sincos | cbrt | r?sqrt | hypot | erfc? | nan
    | exp(2 | 10 | m1)? | log(2 | 10 | 1p | b)? | ilogb | ldexp | frexp | pow[nr]? | rootn
    | [lt]gamma | lgamma_r | ceil | floor | rint | round | trunc | fract | modf | copysign
    | f(abs | dim | ma | max | min | mod) | (max | min) (mag)? | nextafter | remainder | remquo
    | (half | native)_(cos | sin | tan | divide | recip | powr | r?sqrt | (exp | log) (2 | 10)?)
    | abs(_diff)? | (add | sub | mad)_sat | r?hadd | mad | (mad | mul) (24 | _hi) | clamp | c[lt]z
    | rotate | upsample | popcount | bit_reverse | bitfield_(insert | extract_(un)?signed)
    | degrees | radians | mix | step | smoothstep | sign | signbit
    | cross | dot | dot_(acc_sat | 4x8packed)\w* | (fast_)?(distance | length | normalize)
    | is((not)?equal | (greater | less) (equal)? | lessgreater | (un)?ordered)
    | is(finite | inf | nan | normal) | any | all | (bit)?select | shuffle2? | printf | prefetch
    | convert_{_NUMBER} {_LENGTH} (_sat)? {_ROUNDING}
    | as_({_NUMBER} {_LENGTH} | size_t | ptrdiff_t | u?intptr_t)
    | v(load | store) (a?_half)? {_LENGTH} {_ROUNDING}
    | get_(work_dim | global_offset | group_id | num_groups | fence | default_queue)
    | get_(global | local | enqueued_local)_(size | id | linear_id)
    | get_(image | pipe | kernel | sub_group)_\w+ | get_(max | num | enqueued_num)_sub_group\w+
    | barrier | (read_ | write_)?mem_fence | to_(global | local | private)
    | async_work_group_\w+ | wait_group_events | (read | write)_image(f | h | i | ui)
    | (work | sub)_group_(barrier | all | any | elect | inverse_ballot)
    | (work | sub)_group_(ballot | broadcast | clustered | commit | non_uniform | reduce)\w*
    | (work | sub)_group_(reserve | rotate | scan | shuffle)\w*
    | atom(ic)?_(add | sub | xchg | inc | dec | cmpxchg | min | max | and | or | xor)
    | atomic_(init | work_item_fence | {_NUMBER} | size_t | ptrdiff_t | u?intptr_t)
    | atomic_(load | store | exchange | compare_exchange | fetch | flag)\w*
    | memory_(order | scope)\w* | cl_mem_fence_flags | kernel_enqueue_flags_t | clk_profiling_info
    | (clk_event | queue | reserve_id | ndrange)_t | ndrange_[123]D | enqueue_(kernel | marker)
    | (reserve_ | commit_)?(read | write)_pipe | is_valid_(event | reserve_id)
    | (retain | release | create_user)_event | set_user_event_status
    | capture_event_profiling_info | intel_sub_group\w+ | arm_dot\w*
    | amd_(bfe | bfm | bitalign | bytealign | lerp | (max | median | min)3 | pack | unpack[0-3])
    | amd_((m?q)?sad | msad | sad(4 | d | hi | w))
"""


def is_member_name(name: str) -> bool:
    """Whether a member can have this name, with no effect on the source around it."""
    return bool(re.fullmatch(_IDENTIFIER, name)) and not _matches(_RESERVED_EVERYWHERE, name)


def is_type_name(name: str) -> bool:
    """Whether a struct or a union can have this name."""
    return is_member_name(name) and not _matches(_BUILT_IN, name)


def _matches(pattern: str, name: str) -> bool:
    return re.fullmatch(pattern, name, re.VERBOSE) is not None
