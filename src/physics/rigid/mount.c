#include <nexus/mount.h>

#include "model/geometry.h"

nx_mount nx_mount_at(const nx_frame *site) {
    nx_dmat turn = nx_dquat_matrix(nx_dquat_load(site->rotation));
    nx_mount mount = {.turned = false};
    for (int axis = 0; axis < 3; axis++) {
        mount.position[axis] = (float)site->position[axis];
        mount.turned |= site->rotation[axis] != 0;
        for (int i = 0; i < 3; i++)
            mount.axes[axis][i] = (float)turn.m[i][axis];
    }
    return mount;
}
