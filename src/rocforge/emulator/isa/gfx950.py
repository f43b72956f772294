"""gfx950's names for instructions that gfx1250 also has."""

_WIDTHS = ("f16", "f32", "f64")

OLD_NAMES = {
    **{f"s_{op}_{t}": f"s_{op}_co_{t}" for op in ("add", "sub") for t in ("u32", "i32")},
    "s_addc_u32": "s_add_co_ci_u32",
    "s_subb_u32": "s_sub_co_ci_u32",
    "s_addk_i32": "s_addk_co_i32",
    **{f"s_{op}n2_b{bits}": f"s_{op}_not1_b{bits}" for op in ("and", "or") for bits in (32, 64)},
    **{
        f"s_{op}n{n + 1}_saveexec_b64": f"s_{op}_not{n}_saveexec_b64"
        for op in ("and", "or")
        for n in (0, 1)
    },
    **{f"s_andn{n + 1}_wrexec_b64": f"s_and_not{n}_wrexec_b64" for n in (0, 1)},
    **{f"s_ff1_i32_b{bits}": f"s_ctz_i32_b{bits}" for bits in (32, 64)},
    **{f"s_flbit_i32_b{bits}": f"s_clz_i32_u{bits}" for bits in (32, 64)},
    "s_flbit_i32": "s_cls_i32",
    "s_flbit_i32_i64": "s_cls_i32_i64",
    **{
        f"v_{op}_{t}": f"v_{op}_nc_{t}"
        for op in ("add", "sub")
        for t in ("u16", "i16", "u32", "i32")
    },
    "v_subrev_u32": "v_subrev_nc_u32",
    "v_addc_co_u32": "v_add_co_ci_u32",
    "v_subb_co_u32": "v_sub_co_ci_u32",
    "v_subbrev_co_u32": "v_subrev_co_ci_u32",
    "v_mad_u64_u32": "v_mad_co_u64_u32",
    "v_mad_i64_i32": "v_mad_co_i64_i32",
    "v_ffbh_u32": "v_clz_i32_u32",
    "v_ffbh_i32": "v_cls_i32",
    "v_ffbl_b32": "v_ctz_i32_b32",
    **{f"v_accvgpr_{move}_b32": "v_mov_b32" for move in ("read", "write", "mov")},
    **{f"v_{op}_{t}": f"v_{op}_num_{t}" for op in ("min", "max") for t in _WIDTHS},
    **{f"v_{op}_{t}": f"v_{op}_num_{t}" for op in ("min3", "max3", "med3") for t in _WIDTHS[:2]},
    **{f"v_pk_{op}_f16": f"v_pk_{op}_num_f16" for op in ("min", "max")},
    **{f"v_mad_legacy_{t}": f"v_mad_{t}" for t in ("u16", "i16")},
    **{f"v_{op}_legacy_f16": f"v_{op}_f16" for op in ("fma", "div_fixup")},
    "v_mul_legacy_f32": "v_mul_dx9_zero_f32",
    "v_cvt_flr_i32_f32": "v_cvt_floor_i32_f32",
    "v_cvt_rpi_i32_f32": "v_cvt_nearest_i32_f32",
    "v_cvt_pkrtz_f16_f32": "v_cvt_pk_rtz_f16_f32",
    **{
        f"v_cvt_pknorm_{t}_{source}": f"v_cvt_pk_norm_{t}_{source}"
        for t in ("i16", "u16")
        for source in _WIDTHS[:2]
    },
}
