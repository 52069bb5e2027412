"""The two OpenCL plugins beside one generated from CL/cl.h that shares nothing with them."""

import pytest
from registry.installed_plugins import generate_and_install


@pytest.fixture(scope="module")
def separate(opencl_headers, tmp_path_factory):
    """The environment for a plugin that declares every type again, and whose name sorts first."""
    arguments = ["CL/cl.h", "CL/cl_platform.h", "--library", "OpenCL"]
    return generate_and_install(tmp_path_factory.mktemp("separate"), "a_cl", *arguments)


def test_a_handle_passes_through_all_three_plugins(separate, clinfo, run_python):
    code = """
        import structbind as sb, structbind_a_cl as cl
        import structbind_bullet_opencl as bullet, structbind_jocl_sizeof as jocl

        found = sb.Pointer[jocl.cl_platform_id]()
        assert cl.clGetPlatformIDs(1, found, None) == 0
        assert found[0] == bullet.platform_ids()[0]
        device = sb.Pointer[cl.cl_device_id]()
        platform = bullet.platform_ids()[0]
        assert cl.clGetDeviceIDs(platform, bullet.DeviceType.ALL, 1, device, None) == 0
        assert device[0] == bullet.device_ids(found[0])[0]
        print(bullet.full_text(device[0], "m_deviceName"))
    """
    assert run_python(code, **separate).strip() == clinfo[0]["devices"][0]["CL_DEVICE_NAME"]


def test_a_generated_plugin_leaves_the_first_party_names_alone(separate, run_python):
    code = """
        import structbind as sb
        for name in "cl_half", "cl_float4", "cl_context":
            assert f"a_cl:{name}" in sb.registry()
            print(sb.registry()[name].plugin)
    """
    assert run_python(code, **separate).split() == ["jocl_sizeof", "jocl_sizeof", "bullet_opencl"]
