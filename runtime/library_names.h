/* The files of the vendors' libraries, newest first. A `*` is a version, as in ws_find_newest. */
#ifndef WS_LIBRARY_NAMES_H
#define WS_LIBRARY_NAMES_H

/* ROCm 5's HIP runtime is opened only to be told that it is too old. */
#ifdef _WIN32
#define WS_HIP_TITLE "the HIP runtime (amdhip64_N.dll)"
#define WS_HIP_FILES "amdhip64_7.dll", "amdhip64_6.dll", "amdhip64.dll"
#define WS_HIPRTC_TITLE "hipRTC (hiprtcNNNN.dll)"
#define WS_HIPRTC_FILES "hiprtc07*.dll", "hiprtc06*.dll"
/* The first is the HIP SDK's, which its hipRTC loads. The next two are also the driver's. */
#define WS_COMGR_TITLE "hipRTC's back end (amd_comgrNNNN.dll)"
#define WS_COMGR_FILES "amd_comgr0*.dll", "amd_comgr_3.dll", "amd_comgr_2.dll", "amd_comgr.dll"
#define WS_CUDA_TITLE "the NVIDIA driver (nvcuda.dll)"
#define WS_CUDA_FILES "nvcuda.dll"
#define WS_NVRTC_TITLE "NVRTC (nvrtc64_N_0.dll)"
#define WS_NVRTC_FILES "nvrtc64_130_0.dll", "nvrtc64_120_0.dll"
#define WS_NVRTC_BUILTINS_FORMAT "nvrtc-builtins64_%d%d.dll"
#else
#define WS_HIP_TITLE "the HIP runtime (libamdhip64.so)"
#define WS_HIP_FILES "libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so.5", "libamdhip64.so"
#define WS_HIPRTC_TITLE "hipRTC (libhiprtc.so)"
#define WS_HIPRTC_FILES "libhiprtc.so.7", "libhiprtc.so.6", "libhiprtc.so"
#define WS_COMGR_TITLE "hipRTC's back end (libamd_comgr.so)"
#define WS_COMGR_FILES "libamd_comgr.so.3", "libamd_comgr.so.2", "libamd_comgr.so"
#define WS_CUDA_TITLE "the NVIDIA driver (libcuda.so.1)"
#define WS_CUDA_FILES "libcuda.so.1"
#define WS_NVRTC_TITLE "NVRTC (libnvrtc.so)"
#define WS_NVRTC_FILES "libnvrtc.so.13", "libnvrtc.so.12", "libnvrtc.so"
#define WS_NVRTC_BUILTINS_FORMAT "libnvrtc-builtins.so.%d.%d"
#endif

#endif
