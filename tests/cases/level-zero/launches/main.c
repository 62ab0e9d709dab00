// Habits from other APIs: giving the number of work-items, passing memory from malloc, and an undeclared pointer.
// mention: counts groups
// mention: zeMemAllocShared
// cc: -lze_loader
#include "level_zero/case_ze.h"

int main(void) {
    open_case();
    ze_module_handle_t own = new_module(read_module("kernel.spv"));
    ze_kernel_handle_t ramp = new_kernel(own, "ramp", GROUP), look_up = new_kernel(own, "look_up", GROUP);
    ze_command_list_handle_t list = new_list(LIST_IN_ORDER);
    int *levels = new_shared(), *on_heap = calloc(BYTES, 1), *shared = new_shared();
    OK(zeKernelSetArgumentValue(ramp, 0, sizeof levels, &levels));
    OK(zeCommandListAppendLaunchKernel(list, ramp, &(ze_group_count_t){IS_FIXED ? COUNT / GROUP : COUNT, 1, 1}, NULL, 0, NULL));
    OK(zeKernelSetArgumentValue(look_up, 0, sizeof levels, &levels));
    OK(zeKernelSetArgumentValue(look_up, 1, sizeof shared, IS_FIXED ? &shared : &on_heap));
    OK(zeCommandListAppendLaunchKernel(list, look_up, &all_groups, NULL, 0, NULL));
    ze_kernel_handle_t follow = new_kernel(own, "follow", GROUP);
    int **link = (int **)new_shared();
    *link = levels;
    OK(zeKernelSetArgumentValue(follow, 0, sizeof link, &link));
    if (IS_FIXED) OK(zeKernelSetIndirectAccess(follow, ZE_KERNEL_INDIRECT_ACCESS_FLAG_SHARED));
    OK(zeCommandListAppendLaunchKernel(list, follow, &all_groups, NULL, 0, NULL));
    run(list);
    OK(zeKernelDestroy(follow));
    OK(zeMemFree(context, link));
    free(on_heap);
    OK(zeMemFree(context, levels));
    OK(zeMemFree(context, shared));
    OK(zeCommandListDestroy(list));
    OK(zeKernelDestroy(ramp));
    OK(zeKernelDestroy(look_up));
    OK(zeModuleDestroy(own));
    close_case();
}
