int halved(int value) {
    return value / 2;
}

kernel void some(global int *values) {
    int i = get_global_id(0);
    int sum = 0;
    for (int step = 0; step < i; step++)
        sum += step;
    if (i > 100)
        sum = halved(sum);
    else if (i == 3 && sum > 0)
        sum = -sum;
    switch (i) {
    case 1:
        sum++;
        break;
    case 9:
        sum--;
    }
    values[i] = sum;
}

kernel void other(global int *values) {
    if (get_global_id(0) > 1)
        values[get_global_id(0)] = halved(8);
}
